"""A cluster's bad day: wrappers that make squeue and sbatch fail, and a Python without `flock`."""

import os
import random
import shutil

SQUEUE = """#!/bin/sh
echo >> {folder}/queries
if grep -qx "$(wc -l < {folder}/queries)" {folder}/failing; then
    echo >> {folder}/failed-queries
    echo 'slurm_load_jobs error: Socket timed out on send/recv operation' >&2
    exit 1
fi
exec {squeue} "$@"
"""
# A real limit needs SLURM's accounting database. The words are those that sbatch prints.
SBATCH = """#!/bin/sh
exec 9> {folder}/one-at-a-time && flock 9
if [ "$({squeue} --noheader --partition plain,accelerated | wc -l)" -ge {limit} ]; then
    echo >> {folder}/refusals
    echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2
    echo 'sbatch: error: Batch job submission failed: Job violates accounting/QOS policy' >&2
    exit 1
fi
exec {sbatch} "$@"
"""
NO_FLOCK = """
import errno, fcntl

def refuse(*arguments):
    raise OSError(errno.ENOLCK, "No locks available")

fcntl.flock = fcntl.lockf = refuse
"""


def variables(folder, seed, limit=1):
    """The environment in which about a third of all queries fail, in bursts of up to six."""
    folder.mkdir()
    draw, failing = random.Random(seed), []
    # No calm spell is long, since a fast machine ends the run within two dozen queries.
    while len(failing) < 5000:
        failing += [False] * draw.randint(4, 10) + [True] * draw.randint(1, 6)
    (folder / "failing").write_text("".join(f"{n}\n" for n, f in enumerate(failing, 1) if f))
    real = {name: shutil.which(name) for name in ("squeue", "sbatch")}
    for name, script in {"squeue": SQUEUE, "sbatch": SBATCH}.items():
        (folder / name).write_text(script.format(folder=folder, limit=limit, **real))
        (folder / name).chmod(0o755)
    (folder / "sitecustomize.py").write_text(NO_FLOCK)
    paths = {name: [str(folder), os.environ.get(name)] for name in ("PATH", "PYTHONPATH")}
    return os.environ | {name: ":".join(filter(None, parts)) for name, parts in paths.items()}
