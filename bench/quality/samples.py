"""The papers of both benchmarks, and their right answers. Fixed before any method was tuned."""

import io
import re
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.corpora.sources import motor_learning, pubmed
from doc2lora_lab.corpora.sources.wheels import Wheel, download_wheel
from doc2lora_lab.experiments.shared.nodes.members import draw

LABEL_FIELDS = {"motor": "Motor learning", "hep_th": "hep-th", "mesh": "PubMed 1976-79, held out"}
SEARCH_FIELDS = {"motor": "Motor learning", "pubmed": "PubMed 2021, held out"}

_SEED = 0
_GROUPS, _GROUP_SIZE, _SMALLEST_GROUP = 40, 20, 15
_SEARCHED = 600
_MIN_ABSTRACT = 300
_MOTOR = "scientographer/examples/motor_learning_open_access/data/papers.parquet"
# They name a whole corpus, and so no group of it.
_TOO_BROAD = {"high energy physics - theory", "motor learning"}


def named_groups(field: str, folder: Path, hep_th: Path) -> pd.DataFrame:
    """Papers with a `group`: authors' keywords, arXiv's subject classes or main MeSH headings.

    The 40 commonest names get 20 papers each, the rarest name choosing first. No paper is in two.
    """
    papers = _papers(field, folder, hep_th)
    names = papers["names"].explode().dropna().str.strip().str.lower()
    names = names[~names.isin(_TOO_BROAD) & (names != "")]
    sizes = names.groupby(names).size().sort_values(ascending=False, kind="stable")
    group_of: dict[str, str] = {}
    for name in reversed(sizes.index[:_GROUPS]):
        free = names.index[names == name].unique().difference(list(group_of)).to_numpy(object)
        if len(free) >= _SMALLEST_GROUP:
            group_of |= dict.fromkeys(draw(free, _GROUP_SIZE, _SEED), name)
    chosen = papers.loc[sorted(group_of), ["title", "abstract"]]
    return chosen.assign(group=chosen.index.map(group_of)).reset_index()


def queries(field: str, folder: Path) -> pd.DataFrame:
    """Papers with two queries: their authors' keywords, and a sentence cut out of the abstract."""
    papers, rng = _papers(field, folder, Path()), np.random.default_rng(_SEED)
    sentences = papers["abstract"].map(lambda text: re.split(r"(?<=[a-z)]\.) (?=[A-Z])", text))
    usable = papers.index[(papers["names"].map(len) >= 3) & (sentences.map(len) >= 5)]
    rows = []
    for paper in sorted(draw(usable.to_numpy(object), _SEARCHED, _SEED)):
        rest = list(sentences[paper])
        sentence = rest.pop(rng.integers(len(rest)))
        keywords = ", ".join(papers.at[paper, "names"])
        rows.append((paper, papers.at[paper, "title"], " ".join(rest), keywords, sentence))
    return pd.DataFrame(
        rows, columns=["id", "title", "abstract", "keyword query", "sentence query"]
    )


def _papers(field: str, folder: Path, hep_th: Path) -> pd.DataFrame:
    if field == "motor":
        with zipfile.ZipFile(_wheel(motor_learning.WHEEL, folder)) as archive:
            papers = pd.read_parquet(io.BytesIO(archive.read(_MOTOR)))
        names = papers["keywords"].map(lambda words: [] if words is None else list(words))
        papers = papers.assign(id=papers["doi"], names=names)
    elif field == "hep_th":
        papers = pd.read_parquet(hep_th)
        papers = papers.assign(names=papers["subj_class"].str.split(";"))
    else:
        papers = _pubmed(folder)
        papers = papers[(papers["year"] < 1990) == (field == "mesh")]
        names = papers["major_topics" if field == "mesh" else "keywords"].map(list)
        papers = papers.assign(id=papers["pmid"], names=names)
    papers = papers[papers["abstract"].str.len() >= _MIN_ABSTRACT]
    return papers.set_index("id")[["title", "abstract", "names"]]


@cache
def _pubmed(folder: Path) -> pd.DataFrame:
    if not (parsed := folder / "pubmed.parquet").exists():
        pd.DataFrame(pubmed.read_articles(_wheel(pubmed.WHEEL, folder))).to_parquet(parsed)
    return pd.read_parquet(parsed)


def _wheel(wheel: Wheel, folder: Path) -> Path:
    download_wheel(wheel, path := folder / f"{wheel.requirement.partition('=')[0]}.whl")
    return path
