"""From the scores of the experiments between papers to the numbers of their tables and figures."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from doc2lora_lab.experiments.actpatch import tables as actpatch
from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.experiments.mixing import recipes, sensitivity, tables
from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.steps.decoding_scores import COLUMNS, no_scores


def summarise(
    name: str,
    study: Study,
    reads: list[str],
    pair_resamples: int,
    scores: list[Path],
    summary: Path,
) -> None:
    """`reads` are the kinds of scores that the table takes. Those that did not run are empty."""
    found = {path.stem: pd.read_parquet(path) for path in scores}
    absent = {kind: no_scores(kind) if kind in COLUMNS else pd.DataFrame() for kind in reads}
    makers: dict[str, Callable[..., Summary]] = {
        "table1": tables.table1,
        "mixing_curves": tables.curves,
        "mixing_slopes": tables.slopes,
        "paraphrase_curves": tables.curves,
        "paraphrase_slopes": tables.slopes,
        "paraphrase_similarity": sensitivity.abstracts,
        "table6": sensitivity.table6,
        "prompt_wording": sensitivity.wording,
        "actpatch": partial(actpatch.comparison, pair_resamples=pair_resamples),
        "actpatch_sweep": actpatch.sweep,
        "recipes": recipes.table,
    }
    makers[name](study, *((absent | found)[kind] for kind in reads)).write(summary)
