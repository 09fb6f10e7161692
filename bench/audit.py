"""Finding the one flipped bit in a run's store of vectors as wide as D2L's."""

import os
import subprocess
from pathlib import Path

import pandas as pd

from bench.comparison import Comparison, DisagreementError, Measurement, Work
from bench.workflow import workflow
from doc2lora_lab.audit import auditing, opening
from doc2lora_lab.audit.reading import size_of
from doc2lora_lab.store.files import read_json

_SPACE = """
import numpy as np

class Noise:
    def __init__(self):
        self._vectors = np.random.default_rng(0).standard_normal((1024, 36, 1, 512), np.float32)

    def embed(self, texts):
        return self._vectors[[int(text) % 1024 for text in texts]]
"""
_PAPERS_IN_10_GB = 272_000


class Audit(Comparison):
    work = "Audit of 10 GB"
    against = "`sha256sum --check`, one per core"
    target = 1

    def prepare(self) -> None:
        papers, shards, jobs = (20, 3, 1) if self.quick else (_PAPERS_IN_10_GB, 128, 4)
        titles = pd.DataFrame({"id": range(papers), "title": range(papers)})
        titles.to_csv(self.folder / "papers.csv", index=False)
        (self.folder / "noise.py").write_text(_SPACE)
        source = {"kind": "table", "papers": "papers.csv"}
        config = {
            "corpora": {"papers": {"source": source, "shards": shards, "jobs": jobs}},
            "spaces": {
                "noise": {"kind": "custom", "class": "noise.py:Noise", "template": "{title}"}
            },
        }
        receipts = [f"results/run/embeddings/noise/papers/all-{job}.json" for job in range(jobs)]
        with workflow(self.folder, config, receipts) as snakemake:
            snakemake.wait()
        with (self._shards()[0] / "vectors.npy").open("rb+") as file:
            file.seek(-2, os.SEEK_END)
            flipped = file.read(1)[0] ^ 1
            file.seek(-2, os.SEEK_END)
            file.write(bytes([flipped]))

    def _shards(self) -> list[Path]:
        return sorted((self.folder / "results/store/embeddings").iterdir())

    def ours(self) -> Work:
        """All of `doc2lora-lab audit`: also the run's other files, its settings and the values."""

        def audit() -> set[str]:
            with opening.opened(self.folder) as run:
                return {item.path.name for item in auditing.audit(run).findings}

        return audit

    def baseline(self) -> Work:
        lines = [
            f"{sha256}  {shard / name}\n"
            for name in ("vectors.npy", "ids.json")
            for shard in self._shards()
            for sha256 in [read_json(shard / "manifest.json")["files"][name]]
        ]
        cores = min(os.cpu_count() or 1, len(lines))
        lists = [self.folder / f"SHA256SUMS.{core}" for core in range(cores)]
        for core, path in enumerate(lists):
            path.write_text("".join(lines[core::cores]))

        def check() -> set[str]:
            command, pipe = ["sha256sum", "--check", "--quiet"], subprocess.PIPE
            started = [
                subprocess.Popen([*command, path], stdout=pipe, stderr=pipe, text=True)
                for path in lists
            ]
            failed = "".join(process.communicate()[0] for process in started).splitlines()
            return {Path(line.rpartition(":")[0]).parent.name for line in failed}

        return check

    def agreement(self, ours: set[str], baseline: set[str]) -> str:
        if not ours == baseline == {self._shards()[0].name}:
            raise DisagreementError(f"the audit names {sorted(ours)}, sha256sum {sorted(baseline)}")
        return "Both name the damaged shard, and nothing else."

    def remarks(self, ours: Measurement, baseline: Measurement) -> list[str]:
        gigabytes = size_of(self._shards()) / 1e9
        return [f"Ours checks {gigabytes:.1f} GB at {gigabytes / ours.seconds:.1f} GB/s."]
