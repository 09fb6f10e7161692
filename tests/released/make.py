"""Makes an archive of all that one release stores: a run, its store and its bundle.

Run it with that release's code, and never again for the same release:

    PYTHONPATH=RELEASE/workflow:RELEASE/tests python tests/released/make.py COMMIT.tar.xz
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from support import planted, tiny_encoders, tiny_models
from support.mock_endpoint import mock_endpoint
from support.runs import Run, write_config
from support.warm_python import warm_python

TABLES = ["table2", "table4", "table5", "pooling", "mixing_slopes", "actpatch_sweep", "table11"]
COMMANDS = [
    ["label", "own.csv", "--by", "journal", "--config", "config.yaml", "--out", "labels.csv"],
    ["embed", "own.csv", "--config", "config.yaml", "--space", "encoder", "--out", "own.parquet"],
    ["bundle", "pack", "results/run", "-o", "run.bundle.zip"],
]


def write_papers():
    made = pd.DataFrame(planted.papers(72, 0.8, 0))
    papers = made[["id", "title", "abstract", "year"]].assign(
        journal=made["topic"].map("Journal {}".format),
        references=made["references"].map(lambda cited: "; ".join(map(str, cited))),
    )
    papers[:64].to_csv("papers.csv", index=False)
    papers[64:].drop(columns="references").to_csv("own.csv", index=False)
    vectors = np.random.default_rng(0).normal(size=(64, 4)).astype(np.float32)
    supplied = {"paper_id": papers["id"][:64].astype(str), "vector": list(vectors)}
    pd.DataFrame(supplied).to_parquet("vectors.parquet")


def write_spaces():
    base = tiny_models.language_model(Path("models/base"), hidden=16, mlp=24)
    d2l = tiny_models.d2l_checkpoint(Path("models/d2l"), base, channels=8)
    icae = tiny_models.icae_checkpoint(Path("models/icae"), base, slots=4)
    encoder = tiny_encoders.sentence_encoder(Path("models/encoder"))
    on_base = {"base_model": str(base), "dtype": "float32"}
    return {
        "d2l": {"kind": "d2l", "checkpoint": str(d2l), **on_base},
        "icae": {"kind": "icae", "checkpoint": str(icae), **on_base},
        "encoder": {"kind": "sentence_transformer", "model": str(encoder)},
        "supplied": {"kind": "vectors", "files": {"papers": "vectors.parquet"}},
        "actpatch": {"kind": "actpatch", "model": str(base), "layer": 1},
    }


def config(endpoint):
    local = {"kind": "local", "model": "models/base"}
    source = {"kind": "table", "papers": "papers.csv"}
    return {
        "device": "cpu",
        "max_tokens": 64,
        "corpora": {
            "papers": {"source": source, "tasks": ["topic"], "min_topic_size": 5, "shards": 2}
        },
        "spaces": write_spaces(),
        "reference_space": "encoder",
        "scorer": "encoder",
        "methods": {
            "d2l": {"kind": "space", "space": "d2l"},
            "actpatch": {"kind": "space", "space": "actpatch"},
            "in_context": {"kind": "in_context", "chat": local, "members": 2, "abstract_chars": 20},
            "keyllm": {"kind": "keyllm", "chat": endpoint.settings()},
            "bertopic": {"kind": "bertopic"},
        },
        "judges": {
            "hosted": endpoint.settings(),
            "similar": {"kind": "similarity", "model": "models/encoder"},
            "logits": {"kind": "logits", "model": "models/base"},
        },
        "labeling": {
            "methods": ["d2l", "in_context", "keyllm", "bertopic"],
            "hierarchy": {"scheme": "journal", "nodes": ["Journal 0", "Journal 1"]},
            "members": {"sample": 16, "min_characters": 0, "min_group": 5},
            "control": {"draws": 1},
        },
        "walk": {"table": "d2l", "scales": [1.0, 0.5], "max_new_tokens": 4},
        "mixing": {
            "methods": ["d2l"],
            "pairs": {"count": 2, "scheme": "journal"},
            "weights": 3,
            "max_new_tokens": 8,
        },
        "actpatch": {
            "method": "d2l",
            "baseline": "actpatch",
            "max_new_tokens": 4,
            "identification": {"papers": 2, "distractors": 3, "min_subfield": 5},
            "sweep": {"papers": 2, "layers": [0], "slots": [1], "pooling": ["last"]},
        },
        "transform": {"steps": 4, "batch_size": 8},
        "benchmarks": {"baselines": ["icae", "supplied"], "controls": {"pooling_papers": 6}},
        "bootstrap": {"resamples": 20},
    }


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=int(member.mtime), deep=False)


def main(archive):
    with mock_endpoint() as endpoint, warm_python() as python:
        write_papers()
        file = write_config(Path("config.yaml"), config(endpoint))
        Run(Path(), [file], "run", python).snakemake(*TABLES)
    for command in COMMANDS:
        subprocess.run([sys.executable, "-m", "doc2lora_lab.cli", *command], check=True)
    # They name the machine.
    for folder in (".snakemake", "results/run/logs"):
        shutil.rmtree(folder)
    with tarfile.open(archive, "w:xz") as tar:
        for path in sorted(Path().iterdir()):
            tar.add(path, filter=anonymous)


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main(target)
