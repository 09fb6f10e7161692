import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from doc2lora_lab.corpora.sources import motor_learning
from doc2lora_lab.corpora.sources.wheels import Wheel
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.store.files import sha256_of


def test_the_wheels_tables_become_a_corpus(tmp_path, monkeypatch):
    papers = {
        "doi": ["10.1/B", "10.1/a"],
        "title": ["B", "A"],
        "abstract": ["b", "a"],
        "year": [2020, 2019],
        "journal": ["Brain", "Cell"],
        "authors": [["Ng A", "Li B"], ["Ng A"]],
        "keywords": [["Reach", "Gait", "gait"], []],
    }
    references = {"citing_doi": ["10.1/B"], "cited_dois": [["10.1/A"]]}
    wheel, data = tmp_path / "data.whl", "scientographer/examples/motor_learning_open_access/data"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(f"{data}/ATTRIBUTION.md", "Credit")
        for name, columns in {"papers": papers, "references": references}.items():
            with archive.open(f"{data}/{name}.parquet", "w") as stream:
                pq.write_table(pa.table(columns), stream)
    with pytest.raises(InputError, match="is not scientographer"):
        motor_learning.read_motor_learning(wheel, tmp_path)

    monkeypatch.setattr(motor_learning, "WHEEL", Wheel("data", sha256_of(wheel)))
    motor_learning.read_motor_learning(wheel, tmp_path)
    corpus = Corpus(tmp_path / "corpus.json")
    assert corpus.read("citations").to_numpy().tolist() == [["10.1/b", "10.1/a"]]
    assert corpus.read("topics")["topic"].tolist() == ["Cell", "Brain", "reach", "gait"]
    assert (corpus.manifest["counts"]["authors"], corpus.manifest["attribution"]) == (2, "Credit")
