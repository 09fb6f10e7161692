"""The raw files that a config names."""

from collections.abc import Iterator
from pathlib import Path

from doc2lora_lab.check.findings import Finding, problem, warning
from doc2lora_lab.corpora.openalex.layout import find_snapshot
from doc2lora_lab.corpora.sources import s2and_files
from doc2lora_lab.errors import InputError
from doc2lora_lab.settings.corpora import S2andSource
from doc2lora_lab.settings.openalex import WorksSource
from doc2lora_lab.settings.run import Settings


def check_inputs(settings: Settings) -> Iterator[Finding]:
    corpora = settings.active_corpora() if settings.reads_corpora else {}
    on_openalex = [f"corpora.{n}" for n, c in corpora.items() if isinstance(c.source, WorksSource)]
    for key, paths in settings.missing_inputs().items():
        users = on_openalex if key == "openalex" else [key]
        needs = f" It is needed by {', '.join(users)}." if key == "openalex" else ""
        if set(users) & set(on_openalex):
            needs += " docs/reference/openalex-aps.md says where to get it."
        for path in paths:
            yield problem(f"{path} is missing ({key}).{needs}", users)
    snapshot = settings.openalex.snapshot
    if on_openalex and isinstance(snapshot, Path) and snapshot.exists():
        try:
            found_snapshot = find_snapshot(snapshot)
            if not settings.openalex.sample:
                found_snapshot.require_whole()
        except InputError as error:
            yield problem(str(error), on_openalex)
    for name, corpus in corpora.items():
        source = corpus.source
        if isinstance(source, S2andSource) and source.folder and source.folder.exists():
            found = s2and_files.find_files(source.folder, source.subset, source.vectors)
            for part in (part for part in s2and_files.parts(source.vectors) if part not in found):
                absent = f"{source.folder} has no {source.subset}_{part} (corpora.{name})"
                if part == s2and_files.VECTORS:
                    yield warning(f"{absent}, so no space can use its distributed vectors.")
                else:
                    yield problem(f"{absent}.", [f"corpora.{name}"])
