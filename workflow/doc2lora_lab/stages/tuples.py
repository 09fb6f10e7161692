"""Draws the citation tuples on which g_θ is trained in every space."""

from pathlib import Path

from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.corpora.tuples import ROLES, read_tuples, sample_tuples
from doc2lora_lab.errors import InputError
from doc2lora_lab.settings.benchmarks import TupleSettings
from doc2lora_lab.store.files import atomic


def sample(
    sampling: TupleSettings, before_year: int | None, corpus: Path, tuples: Path, early: Path
) -> None:
    """Write the tuples, and apart those whose four papers all precede `before_year`."""
    source = Corpus(corpus)
    papers = source.read("papers", ["paper_id", "year"], [("eligible", "==", True)])
    # A corpus that brings its tuples was made from the file, if there is one.
    if sampling.file is None or not source.read("tuples").empty:
        drawn = sample_tuples(source, **sampling.model_dump(exclude={"file"}))
    else:
        drawn = read_tuples(sampling.file).sort_values(ROLES)
        if unknown := sorted(set(drawn.to_numpy().ravel()) - set(papers["paper_id"])):
            raise InputError(
                f"{sampling.file} names {len(unknown):,} papers that the training corpus does not "
                f"embed, such as {unknown[0]!r}."
            )
    in_time = papers.loc[papers["year"] < (before_year or 0), "paper_id"].tolist()
    for path, table in [(tuples, drawn), (early, drawn[drawn.isin(in_time).all(axis=1)])]:
        with atomic(path) as temporary:
            table.to_parquet(temporary, index=False)
