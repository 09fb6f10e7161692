"""What the report shows besides tables: the mixed pairs' decodes, and the run's origins."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from doc2lora_lab.paper.archive.manifest import ARCHIVED
from doc2lora_lab.report.contents import Lineage, ModelUsed, Origins
from doc2lora_lab.report.mixtures import mixed_pairs
from doc2lora_lab.runner.bundled import shareable, without_folders
from doc2lora_lab.runner.checksums import portable
from doc2lora_lab.runner.runs import Job, Run
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.stages import models
from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.store.artefacts import library_versions, read_versioned
from doc2lora_lab.store.files import write_json

FORMAT = 1
_LIBRARIES = ["snakemake", "scikit-learn", "scipy", "pandas", "duckdb", "rapidfuzz"]


@dataclass(frozen=True)
class Entry:
    """A space, method or judge of the config."""

    role: str
    label: str
    record: Path
    """Where its revisions are, if a job has needed it. A judge at an endpoint has none."""
    hosted: dict[str, str]
    selects: bool
    """Whether it is the reference space, which no table names."""
    is_small: bool = False

    @classmethod
    def of(cls, role: str, model: Model, record: str, selects: bool = False) -> "Entry":
        revision = getattr(getattr(model, "chat", model), "revision", None) or "at an endpoint"
        hosted = dict.fromkeys(model.hosted_models(), revision)
        return cls(
            role, model.label, Path(record), hosted, selects, getattr(model, "is_small", False)
        )


def publishable(config: dict[str, Any]) -> str:
    """As YAML, with no secret and no folder outside the working directory."""
    kept = {key: value for key, value in shareable(config).items() if key != "from_bundle"}
    return yaml.safe_dump(
        without_folders(kept), sort_keys=False, allow_unicode=True, default_flow_style=None
    )


def describe_run(
    name: str,
    protocol: str,
    corpora: list[str],
    entries: list[Entry],
    config: str,
    summaries: list[Path],
    origins: Path,
    from_archive: bool = False,
) -> None:
    """The models' records are no inputs of the job, or an unused model would be downloaded."""
    listed = {model for path in summaries for model in Summary.read(path).models}
    named = "\n".join(model for model in listed if not model.endswith(ARCHIVED))
    used = [
        ModelUsed(
            role=entry.role, label=entry.label, revisions=_revisions(entry), is_small=entry.is_small
        )
        for entry in entries
        if entry.selects or re.search(rf"(?m)(^|: ){re.escape(entry.label)}($| \()", named)
        if entry.hosted or entry.record.exists()
    ]
    versions = library_versions(*_LIBRARIES)
    own = Origins(
        name=name, protocol=protocol, corpora=corpora, models=used, versions=versions, config=config
    )
    lineages = _lineages(Run(Path(portable(origins.parents[1]))), summaries)
    write_json(
        origins, {"format": FORMAT, **own, "from_archive": from_archive, "lineages": lineages}
    )


def gather_mixtures(labels: dict[str, str], scores: Path, mixtures: Path) -> None:
    import pandas as pd

    write_json(mixtures, {"format": FORMAT, "pairs": mixed_pairs(pd.read_parquet(scores), labels)})


def list_titles(selection: Path, titles: Path) -> None:
    from doc2lora_lab.experiments.shared.pairs.selection import Selection

    write_json(titles, {"format": FORMAT, "titles": Selection.read(selection).titles()})


def _lineages(run: Run, summaries: list[Path]) -> dict[str, Lineage]:
    """The records are no inputs either. If one of their jobs is repeated, so is this one."""
    behind = cache(lambda job: run.upstream([job]) - {job})

    def lineage(job: Job) -> Lineage:
        # A job has more behind it than any that it rests on, whenever they ran.
        earlier = sorted((len(behind(each)), each.step) for each in behind(job))
        inputs = [Path(p).relative_to(run.folder).as_posix() for p in job.inputs if run.holds(p)]
        return Lineage(step=job.step, inputs=inputs, earlier=Counter(step for _, step in earlier))

    return {
        path.stem: lineage(job) for path in summaries if (job := run.makers.get(portable(path)))
    }


def _revisions(entry: Entry) -> dict[str, str]:
    record = read_versioned(entry.record, models.FORMAT) if entry.record.exists() else {}
    return record.get("sources", {}) | entry.hosted
