"""The answers, kept as they are. There is no metric."""

from pathlib import Path

import pandas as pd

from doc2lora_lab.methods.plans import read_notes
from doc2lora_lab.stages.generations import write_table

COLUMNS = ["method", "weight_b", "asked", "text"]


def keep(plan: Path, generations: Path, recipes: Path) -> None:
    decodes = pd.read_parquet(generations)
    models = list(decodes["model"].unique())
    write_table(decodes[[*COLUMNS, "cut"]], recipes, models=models, **read_notes(plan))
