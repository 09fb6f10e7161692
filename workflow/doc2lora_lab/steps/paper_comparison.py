"""From a run's summaries to those that set it beside the paper.

`data` is the digest of the published values, which only the stamp needs.
"""

from pathlib import Path

from doc2lora_lab.errors import InputError
from doc2lora_lab.reporting.paper import comparison
from doc2lora_lab.reporting.paper.corpora import differences, sized
from doc2lora_lab.reporting.paper.setup import Setup
from doc2lora_lab.stats.summary import Summary


def compare(setup: Setup, data: str, corpora: Path, tables: list[Path], summary: Path) -> None:
    summaries = {path.stem: Summary.read(path) for path in tables}
    comparison.compare(sized(setup, Summary.read(corpora)), summaries).write(summary)


def compare_corpora(setup: Setup, data: str, corpora: Path, summary: Path) -> None:
    differences(setup, Summary.read(corpora)).write(summary)


def refuse_drift(summary: Path, table: Path) -> None:
    if failure := comparison.failure(Summary.read(summary)):
        raise InputError(f"{failure} See {table}. The run fails because fail_on_drift is set.")
