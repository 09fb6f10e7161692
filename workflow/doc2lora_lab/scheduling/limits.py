"""The most that a user's job may ask of a SLURM cluster.

Unless a site sets DenyOnLimit, sbatch accepts a job that is over a limit, and it pends for good.
"""

import getpass
import math
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

_MEGABYTES = {"K": 2**-10, "M": 1, "G": 2**10, "T": 2**20, "P": 2**30}
_OF_QOS = "Name,Flags,MaxWall,MaxTRES,MaxTRESPerNode,MaxTRESPU,MaxJobsPU,MaxSubmitPU"
_OF_ASSOCIATION = (
    "Account,Partition,DefaultQOS,QOS,MaxWall,MaxTRES,MaxTRESPerNode,MaxJobs,MaxSubmit"
)
_COUNTS = {"MaxJobsPU": "MaxJobs", "MaxSubmitPU": "MaxSubmit"}


class Limit(NamedTuple):
    most: float = math.inf
    source: str = ""
    """Such as "the QOS short"."""


class Limits(NamedTuple):
    minutes: Limit = Limit()
    memory_mb: Limit = Limit()
    cpus: Limit = Limit()
    gpus: Limit = Limit()
    jobs: Limit = Limit()
    """How many can run at once."""


def no_limits(partition: str | None, account: str | None, qos: str | None) -> Limits:
    return Limits()


@cache
def read_limits(partition: str | None, account: str | None, qos: str | None) -> Limits:
    """None stands for the default. What SLURM does not tell counts as unlimited."""
    lines = _lines("scontrol", "--oneliner", "show", "partition")
    partitions = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]
    names = partition.split(",") if partition else []
    chosen = [p for p in partitions if p.get("PartitionName") in names]
    if not partition:
        chosen = [p for p in partitions if p.get("Default") == "YES"]
    # A job that names several partitions starts in any that it fits.
    return max((_in_partition(p, account, qos) for p in chosen), default=Limits())


def _minutes(limit: str) -> float:
    """From SLURM's `[days-][hours:]minutes:seconds`."""
    if not (found := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return math.inf
    days, hours, minutes = (int(part or 0) for part in found.groups())
    return (24 * days + hours) * 60 + minutes


def _in_partition(partition: Mapping[str, str], account: str | None, qos: str | None) -> Limits:
    association = _association(partition["PartitionName"], account)
    allowed = association.get("QOS", "")
    qos = qos or association.get("DefaultQOS") or ("normal" if "," in allowed else allowed)
    known = {row["Name"]: row for row in _accounting(_OF_QOS, "qos")}
    rows = [known[name] for name in (partition.get("QoS"), qos) if name in known]
    flags = known.get(qos, {}).get("Flags", "")
    if "OverPartQOS" in flags:
        rows.reverse()
    # Of the partition's QOS, the job's QOS and the association, the first to set a limit decides.
    found = _limits_in(association, f"the account {association.get('Account')}")
    for row in reversed(rows):
        found |= _limits_in(row, f"the QOS {row['Name']}")
    if "PartitionTimeLimit" not in flags:
        longest = _minutes(partition.get("MaxTime", ""))
        found["MaxTime", "minutes"] = Limit(longest, f"the partition {partition['PartitionName']}")

    def lowest(kind: str) -> Limit:
        return min([Limit(), *(limit for (_, of), limit in found.items() if of == kind)])

    return Limits(*map(lowest, ["minutes", "mem", "cpu", "gres/gpu", "jobs"]))


def _association(partition: str, account: str | None) -> dict[str, str]:
    """The user's association, which inherits the account's limits. This partition's wins."""
    user = getpass.getuser()
    config = "\n".join(_lines("scontrol", "show", "config"))
    here = [f"cluster={name}" for name in re.findall(r"^ClusterName\s*= (\S+)", config, re.M)]
    if not account and (own := _accounting("DefaultAccount", "user", user)):
        account = own[0]["DefaultAccount"]
    rows = _accounting(_OF_ASSOCIATION, "association", f"user={user}", *here)
    by_partition = {r["Partition"]: r for r in rows if r["Account"] == (account or "").lower()}
    return by_partition.get(partition) or by_partition.get("", {})


def _limits_in(row: Mapping[str, str], source: str) -> dict[tuple[str, str], Limit]:
    """The limits in a row of sacctmgr, by its column and by what is limited."""
    found: dict[tuple[str, str], float] = {}
    for column, value in row.items():
        if value and column == "MaxWall":
            found[column, "minutes"] = _minutes(value)
        elif value.isdigit() and column.startswith("Max"):
            found[_COUNTS.get(column, column), "jobs"] = int(value)
        elif column.startswith("MaxTRES"):
            for kind, amount, unit in re.findall(r"([^,=]+)=([\d.]+)([KMGTP]?)", value):
                found[column, kind] = int(float(amount) * _MEGABYTES.get(unit, 1))
    return {key: Limit(most, source) for key, most in found.items()}


def _accounting(columns: str, *what: str) -> list[dict[str, str]]:
    lines = _lines("sacctmgr", "--noheader", "--parsable2", "show", *what, f"format={columns}")
    names, rows = columns.split(","), (line.split("|") for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows if len(row) == len(names)]


def _lines(*command: str) -> list[str]:
    """A cluster may have no accounting, or may hide it."""
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
        return done.stdout.splitlines()
    return []
