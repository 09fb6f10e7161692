"""Stands for sbatch, squeue and sinfo. Each job goes through the states that its name calls for."""

import json
import re
import sys
from pathlib import Path

FULL, DOWN, GONE, GONE_AFTER_SUCCESS = "full", "down", "gone", "gone after success"
# For each submission of a job: why it is refused, or what each squeue says of it in turn.
FATES = {
    "calm": [["RUNNING", "COMPLETED"]],
    "limited": [FULL, FULL, FULL, ["COMPLETED"]],
    "unheard": [DOWN, DOWN, DOWN, ["COMPLETED"]],
    "preempted": [["PREEMPTED"], ["PREEMPTED"], ["COMPLETED"]],
    "requeued": [["PREEMPTED", "PENDING", "COMPLETED"]],
    "purged": [[GONE_AFTER_SUCCESS]],
    "lost": [[GONE], ["COMPLETED"]],
    "late": [["TIMEOUT"], ["COMPLETED"]],
    "cancelled": [["CANCELLED by 1000"], ["COMPLETED"]],
}
FAILED_QUERIES = 3


def calls(folder, command):
    file = Path(folder, f"{command}.jsonl")
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def log(command, entry):
    with Path(f"{command}.jsonl").open("a") as stream:
        stream.write(json.dumps(entry) + "\n")


def sbatch(arguments):
    name = re.search(r"wildcards_(\w+)", " ".join(arguments))[1]
    turn = sum(call["name"] == name for call in calls(".", "sbatch"))
    fate, number = FATES[name][turn], 100 * (1 + list(FATES).index(name)) + turn
    log("sbatch", {"name": name, "number": number, "fate": fate, "arguments": arguments})
    if fate == FULL:
        sys.exit("sbatch: error: QOSMaxSubmitJobPerUserLimit\nsbatch: error: Batch job refused")
    if fate == DOWN:
        Path("down").touch()
        sys.exit("sbatch: error: Unable to contact slurm controller")
    if fate[-1] in ("COMPLETED", GONE_AFTER_SUCCESS):
        Path(f"{name}.txt").touch()
        Path(re.search(r"&& touch (\S+)", " ".join(arguments))[1]).touch()
    print(number)


def squeue(_):
    earlier = calls(".", "squeue")
    jobs = [call for call in calls(".", "sbatch") if isinstance(call["fate"], list)]
    if len(earlier) < FAILED_QUERIES:
        log("squeue", [])
        sys.exit("slurm_load_jobs error: Socket timed out on send/recv operation")
    log("squeue", [job["number"] for job in jobs])
    for job in jobs:
        asked = sum(job["number"] in listed for listed in earlier)
        if (state := job["fate"][min(asked, len(job["fate"]) - 1)]).isupper() or " by " in state:
            print(f"{job['number']}|{state}")


def sinfo(_):
    if Path("down").exists():
        Path("down").unlink()
        sys.exit(1)


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2:])
