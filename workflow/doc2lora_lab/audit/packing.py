"""Packs what a run's tables and figures are made from, without the texts of its corpora."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

from doc2lora_lab.audit.auditing import audit
from doc2lora_lab.audit.files import INPUTS
from doc2lora_lab.audit.quotes import quoted_passages, without_quotes
from doc2lora_lab.audit.report import Report
from doc2lora_lab.audit.settings import read_kept
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.runner.bundled import (
    CREDIT,
    FOLDERS,
    FORMAT,
    MANIFEST,
    SUMMARIES,
    shareable,
    without_folders,
)
from doc2lora_lab.runner.runs import PRODUCTS, Job, Run
from doc2lora_lab.runner.status import State
from doc2lora_lab.settings.loading import BEFORE_BUNDLES_NAMED_THEM, load_settings
from doc2lora_lab.settings.protocols import merge
from doc2lora_lab.stages.corpus_summaries import credit_of
from doc2lora_lab.store.files import atomic


def pack(run: Run, archive: Path, keep_quotes: bool = False) -> dict[str, Any]:
    """Write the archive, and return its manifest."""
    if archive.exists():
        raise InputError(f"{archive} exists. Move it, or give another name.")
    config, products = read_kept(run)["config"], run.products(run.jobs)
    settings = load_settings(config)
    config = without_folders(shareable(merge(config, _named(BEFORE_BUNDLES_NAMED_THEM, settings))))
    if not products:
        raise InputError(f"{run.folder} has no table or figure yet. Run the workflow first.")
    _require_sound(audit(run))
    behind = run.upstream(job for job in run.jobs if run.products([job]))
    corpora = [
        (entry, Corpus(path))
        for name, entry in settings.corpora.items()
        if run.makers.get((path := run.folder / f"corpora/{name}/corpus.json").as_posix()) in behind
    ]
    passages = quoted_passages(
        (path for job in behind for path in job.files() if run.section(path) == "generations"),
        (corpus for entry, corpus in corpora if not (keep_quotes or entry.source.is_open)),
    )
    files: dict[str, str] = {}
    manifest = {"format": FORMAT, "config": config, "builds": products, "files": files}
    manifest |= {"quotes_cut": True} if passages else {}
    with atomic(archive) as temporary, zipfile.ZipFile(temporary, "w") as bundle:
        # Summaries count the words of whole decodes, so they cannot be rebuilt from cut ones.
        for path in _chosen(run, behind, all_summaries=bool(passages)):
            name = path.relative_to(run.folder).as_posix()
            files[name] = _add(bundle, name, without_quotes(path, passages))
        if CREDIT not in files and corpora:
            credits = (credit_of(entry.label, corpus.manifest) for entry, corpus in corpora)
            files[CREDIT] = _add(bundle, CREDIT, "\n".join(credits).encode())
        _add(bundle, MANIFEST, json.dumps(manifest, indent=1).encode())
    return manifest


def _named(keys: Any, settings: Any) -> Any:
    """The values that the settings have under these nested keys."""
    if not isinstance(keys, dict):
        return settings
    return {key: _named(inner, getattr(settings, key)) for key, inner in keys.items()}


def _require_sound(report: Report) -> None:
    """Stray files are not packed and deleted raw files change no number, so both are allowed."""
    for item in report.findings:
        if item.state != State.ORPHANED and (item.state, item.group) != (State.MISSING, INPUTS):
            raise InputError(
                f"{item.path} is {item.state}: {item.detail}. Run `doc2lora-lab audit --repair`, "
                "then the workflow, and pack again."
            )


def _chosen(run: Run, behind: set[Job], all_summaries: bool) -> list[Path]:
    """Scores, decodes and verdicts, and the summaries that cannot be made from those alone."""
    chosen: list[Path] = []
    for job in behind:
        sections = set(map(run.section, job.outputs))
        self_contained = set(map(run.section, job.inputs)) <= {*FOLDERS, SUMMARIES, *PRODUCTS}
        if SUMMARIES in sections and (all_summaries or not self_contained):
            chosen += job.files()
        else:
            chosen += [path for path in job.files() if run.section(path) in FOLDERS]
    # A target that reads all the corpora asks for their credit.
    if maker := run.makers.get((run.folder / CREDIT).as_posix()):
        chosen += [path for path in maker.files() if run.section(path) in (SUMMARIES, CREDIT)]
    return sorted(set(chosen))


def _add(bundle: zipfile.ZipFile, name: str, data: bytes) -> str:
    """Returns its SHA-256."""
    # Undated, so that the same run gives the same archive.
    bundle.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return hashlib.sha256(data).hexdigest()
