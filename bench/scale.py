"""`python -m bench.scale`: the workflow from raw files to tables, on two sizes of corpus."""

import argparse
import os
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

from bench import corpora
from bench.comparison import anonymous_memory, in_fresh_process
from bench.workflow import workflow
from doc2lora_lab.experiments.retrieval.tasks import TASKS

TARGETS = ["table2", "table10", "overlap", "corpora", "funnels"]
MOST_MEMORY = 4e9
MOST_GROWTH = 1.2
"""Of the time, as a multiple of the corpus's growth."""

_PAPERS_PER_SIGNATURE = 25
_CONFIG = {
    "name": "scale",
    "device": "cpu",
    "openalex": {"snapshot": "openalex", "jobs": 2},
    "corpora": {
        "field": {
            "source": {"kind": "openalex", "issns": corpora.JOURNALS},
            "anchors": [2008, 2012, 2016],
            "topics": "field",
            "shards": 256,
        },
        "pool": {"source": {"kind": "openalex_tuples"}, "shards": 128},
        "names": {"source": {"kind": "s2and", "subset": "names", "folder": "s2and"}},
    },
    "spaces": {
        "supplied": {
            "kind": "vectors",
            "files": {"field": "works.parquet", "pool": "works.parquet", "names": "names.parquet"},
        }
    },
    # Its cost does not depend on the corpus, so the paper's 8,000 steps would hide any growth.
    "transform": {"corpus": "pool", "steps": 200},
}


@dataclass
class Usage:
    wall: float
    cpu: float
    disk: int
    steps: pd.DataFrame
    """By step: the CPU seconds of all its jobs, and the memory of the largest."""


def write_inputs(folder: Path, papers: int) -> None:
    works = corpora.Works(papers)
    works.write_snapshot(folder / "openalex")
    works.write_vectors(folder / "works.parquet")
    corpora.write_s2and(folder / "s2and", folder / "names.parquet", papers // _PAPERS_PER_SIGNATURE)


def run(folder: Path) -> Usage:
    before, samples = os.times(), []
    with workflow(folder, _CONFIG, TARGETS) as snakemake:
        while snakemake.poll() is None:
            # Finding the jobs costs far more than measuring them.
            running = _jobs_of(snakemake)
            for _ in range(4):
                time.sleep(0.1)
                with suppress(psutil.Error):
                    for step, job in running:
                        cpu = sum(job.cpu_times()[:2])
                        samples.append((step, job.pid, cpu, anonymous_memory(job)))
    after = os.times()
    scores = pd.read_csv(folder / "results/scale/tables/table2.csv").dropna(subset="sd")
    if missing := {task.label for task in TASKS.values()} - set(
        scores["row"].str.partition(":")[0]
    ):
        sys.exit(f"Table 2 has no scores for {', '.join(sorted(missing))}. Try more papers.")
    jobs = pd.DataFrame(samples, columns=["step", "process", "cpu", "memory"])
    by_job = jobs.groupby(["step", "process"], sort=False).max()
    return Usage(
        after.elapsed - before.elapsed,
        sum(after[2:4]) - sum(before[2:4]),
        sum(file.stat().st_size for file in (folder / "results").rglob("*") if file.is_file()),
        by_job.groupby("step", sort=False).agg({"cpu": "sum", "memory": "max"}),
    )


def _jobs_of(snakemake: psutil.Process) -> list[tuple[str, psutil.Process]]:
    found = [("Snakemake", snakemake)]
    with suppress(psutil.Error):
        for process in snakemake.children(recursive=True):
            match process.cmdline():
                case [_, "-m", "doc2lora_lab.runner", stamp, _]:
                    found.append((Path(stamp).name.rpartition("-")[0], process))
    return found


def report(usages: dict[int, Usage]) -> tuple[str, bool]:
    """A Markdown table with its verdicts, and whether both targets are met."""
    (few, small), (many, large) = min(usages.items()), max(usages.items())
    heads = [f"{what}, {size:,} papers" for what in ("CPU s", "MB") for size in (few, many)]
    lines = [f"| Step | {' | '.join(heads)} |", "|---|--:|--:|--:|--:|"]
    both = large.steps.join(small.steps.add_suffix("_small")).fillna(0)
    lines += [
        f"| `{step}` | {row['cpu_small']:.1f} | {row['cpu']:.1f} "
        f"| {row['memory_small'] / 1e6:,.0f} | {row['memory'] / 1e6:,.0f} |"
        for step, row in both.iterrows()
    ]
    growth, allowed = large.wall / small.wall, MOST_GROWTH * many / few
    peak = both[["memory", "memory_small"]].to_numpy().max()
    lines += [
        "",
        f"- Wall time: {small.wall:.0f} s and {large.wall:.0f} s, {growth:.1f}× "
        f"(at most {allowed:g}×, {'met' if growth <= allowed else 'missed'}).",
        f"- CPU time: {small.cpu:.0f} s and {large.cpu:.0f} s, {large.cpu / small.cpu:.1f}×.",
        f"- Largest job: {peak / 1e9:.2f} GB "
        f"(at most {MOST_MEMORY / 1e9:g} GB, {'met' if peak <= MOST_MEMORY else 'missed'}).",
        f"- Results on disk: {small.disk / 1e9:.2f} GB and {large.disk / 1e9:.2f} GB.",
    ]
    return "\n".join(lines), growth <= allowed and peak <= MOST_MEMORY


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
    parser.add_argument("--papers", nargs=2, type=int, default=[100_000, 1_000_000], metavar="N")
    options = parser.parse_args()

    usages = {}
    for papers in options.papers:
        with tempfile.TemporaryDirectory(prefix="doc2lora-scale-") as folder:
            print(f"Generating {papers:,} papers, and running the workflow", file=sys.stderr)
            in_fresh_process(write_inputs, Path(folder), papers)
            usages[papers] = run(Path(folder))
    text, met = report(usages)
    print(text)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
