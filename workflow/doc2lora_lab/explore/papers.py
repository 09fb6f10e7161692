"""A user's files as a corpus. The last few readings are kept, for the next command to start at."""

import contextlib
import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.corpora.own.columns import TableFormat, open_all
from doc2lora_lab.corpora.own.papers import read_own_papers
from doc2lora_lab.corpora.own.records import REMOVED
from doc2lora_lab.corpora.readers.tabular import name_key
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.errors import InputError, SettingError
from doc2lora_lab.progress import say
from doc2lora_lab.rendering.escaping import terminal
from doc2lora_lab.runner.layout import results
from doc2lora_lab.runner.stamps import Stamps
from doc2lora_lab.settings.corpora import CorpusSettings, TableSource
from doc2lora_lab.stages.corpus import table_format
from doc2lora_lab.stages.texts import split
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.files import atomic, digest_of, sha256_of

READINGS = ".readings"
"""Under results/, apart from the store, which holds no paper's text."""
_READINGS_KEPT = 8
_FORMAT = 1
_MANIFEST, _BUCKETS, _HINTS = "papers/corpus.json", "buckets", "hints.txt"
# Fields whose cells the reader splits or tidies in a way of their own: table, column and scheme.
_READ_AS = {
    "authors": ("authorships", "author_id", None),
    "year": ("papers", "year", None),
    "keywords": ("topics", "topic", "keyword"),
    "journal": ("topics", "topic", "journal"),
}


class Papers:
    """Lies in `scratch`, where no other command can remove it. `by` names a column to group by."""

    def __init__(self, settings: CorpusSettings, scratch: Path, by: str | None = None) -> None:
        assert isinstance(settings.source, TableSource)
        files, form = settings.source.files(), table_format(settings.source)
        more = f" and {len(files) - 1} more" * (len(files) > 1)
        self.name, self.by = terminal(files[0].name) + more, by
        self._folder = folder = Path(tempfile.mkdtemp(dir=scratch), "reading")
        try:
            if by is not None:
                form, self._values = _with_column(files, self.name, form, by)
            self.key = _read(files, form, settings.shards, folder)
        except SettingError as error:
            # The readers' advice names settings, for which these commands have no options.
            where = "Settings go in a --config, which `doc2lora-lab init` writes."
            raise InputError(f"{error} {where}") from error
        self.manifest, self.buckets = folder / _MANIFEST, folder / _BUCKETS
        self.corpus = Corpus(self.manifest)
        self.table = self.corpus.read("papers", ["paper_id", "title", "year"]).set_index("paper_id")
        self.ids: np.ndarray = self.table.index.to_numpy(object)

    def announce(self) -> None:
        rows = next(stage for stage in self.corpus.manifest["funnel"] if stage["stage"] == "rows")
        dropped = [f"{count:,} dropped: {reason}" for reason, count in rows["dropped"].items()]
        count = f"{len(self.ids):,} paper{'s' * (len(self.ids) != 1)}"
        cleaned = sum(s["read"] for s in self.corpus.manifest["funnel"] if s["stage"] == REMOVED)
        dropped += [f"notices or markup removed: {cleaned:,} (see `inspect`)"] if cleaned else []
        say("; ".join([f"{self.name}: {count}", *dropped]))
        for hint in (self._folder / _HINTS).read_text("utf-8").splitlines():
            say(f"Warning: {terminal(hint)}")

    def require_at_least(self, clusters: int) -> None:
        if not 1 <= clusters <= len(self.ids):
            raise InputError(
                f"--clusters must be from 1 to the number of papers in {self.name}, which is "
                f"{len(self.ids):,}."
            )

    def derived(self, module: str, make: Callable[[Path], object]) -> Path:
        """A folder that a module fills from these papers. It is kept as their reading is."""
        kind = module.rpartition(".")[2]
        if not (folder := self._folder.with_name(kind)).exists():
            key = digest_of([self.key, code_digest(module)])
            _kept(results() / READINGS / kind / f"{key}.zip", folder, make)
        return folder

    def groups(self) -> dict[str, np.ndarray]:
        """The ids of the papers that have each value of the column, the commonest value first."""
        table, column, scheme = self._values
        wanted = [("scheme", "==", scheme)] if scheme else None
        rows = self.corpus.read(table, ["paper_id", column], wanted).dropna().drop_duplicates()
        values = rows[column].astype(int) if column == "year" else rows[column]
        groups = {str(value): ids.to_numpy(object) for value, ids in rows.paper_id.groupby(values)}
        return dict(sorted(groups.items(), key=lambda group: -len(group[1])))

    def texts(self) -> pd.DataFrame:
        return self.corpus.read("papers", ["paper_id", "title", "abstract"]).set_index("paper_id")


def _with_column(
    files: Sequence[Path], source: str, form: TableFormat, by: str
) -> tuple[TableFormat, tuple[str, str, str | None]]:
    """How to read the files so that the corpus has the column, and where it then lies."""
    tables, key = open_all(files, form), name_key(by)
    for table in tables:
        named = [name for name in table.header if key and name_key(name) == key]
        if not named and key == "year" and "date" in table.columns:
            return form, _READ_AS["year"]
        # So that `journal` also finds Scopus's "Source title".
        if not named and key in table.columns:
            named = [table.columns[key]]
        if len(named) > 1:
            raise InputError(
                f"{table.path.name} has two columns like {by!r}. Rename or remove one."
            )
        if named:
            for field, place in _READ_AS.items():
                if table.columns.get(field) == named[0]:
                    return form, place
            return replace(form, topic_columns=named), ("topics", "topic", named[0])
    names = dict.fromkeys(name[:30] for table in tables for name in table.header[:50] if name)
    raise InputError(f"{source} has no column {by!r}. It has: {', '.join(names)}.")


def _read(files: Sequence[Path], form: TableFormat, shards: int, folder: Path) -> str:
    """Returns the reading's key."""

    def read(_: Path) -> None:
        hints = read_own_papers(files, (folder / _MANIFEST).parent, form=form).hints
        (folder / _HINTS).write_text("\n".join(hints), "utf-8")
        split(folder / _MANIFEST, shards, folder / _BUCKETS)

    # A stamp's name covers the code of its step, so that no reading outlives a change of readers.
    stamps = Stamps("")
    contents = [(sha256_of(file), file.suffixes, form.encoding_of(file)) for file in files]
    stamps.once("stages.corpus.read_table", form=form, files=contents)
    stamps.once("stages.texts.split", shards=shards)
    key = digest_of([_FORMAT, *stamps.all()])
    _kept(results() / READINGS / f"{key}.zip", folder, read)
    return key


def _kept(kept: Path, folder: Path, make: Callable[[Path], object]) -> None:
    """Fill the folder from the archive, or else make both."""
    # An archive appears and goes at once, and its checksums show damage.
    with (
        contextlib.suppress(OSError, EOFError, zipfile.BadZipFile),
        zipfile.ZipFile(kept) as zipped,
    ):
        zipped.extractall(folder)
        os.utime(kept)
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        make(folder)
    except BaseException:
        shutil.rmtree(folder)
        raise
    with atomic(kept) as temporary, zipfile.ZipFile(temporary, "w") as zipped:
        for file in folder.rglob("*"):
            zipped.write(file, file.relative_to(folder))
    with contextlib.suppress(FileNotFoundError):  # Another command is doing the same.
        for old in sorted(kept.parent.glob("[!.]*.zip"), key=os.path.getmtime)[:-_READINGS_KEPT]:
            old.unlink()
