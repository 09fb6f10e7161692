"""What SLURM's reason for a pending job means, and whether waiting can help."""

import re

SECONDS_UNTIL_SURE = 5
_SECONDS_UNTIL_LIKELY = 600
"""The wait for a reason that may be out of date, or due to a passing fault of the cluster."""
SECONDS_UNTIL_LONG = 60

_OF_ONE_JOB = r"(QOS|Assoc)Max\w*Per(Job|Node)\w*|QOSMin\w+|Partition(Time|Node)Limit"
_OF_THE_SETTINGS = (
    r"PartitionConfig|BadConstraints|MaxMemPerLimit|Invalid(Account|QOS)|(Account|QOS)NotAllowed"
)
_OF_THE_USER = r"QOSMax\w*PerUser\w*|AssocMaxJobsLimit"
_ADVICE = {
    "QOSMin": "Choose another `cluster.qos` or `cluster.partition`",
    "Wall|Time": "Lower `cluster.max_minutes`",
    "Mem": "Lower `cluster.max_memory_mb`",
    "Cpu": "Lower `cluster.threads`",
    "GRES": "Choose another `cluster.gpu_qos` or `cluster.gpu_account`",
    "MaxJobs": "Use `run --slurm`, whose controller is no job, or another `cluster.qos`",
    "Constraints": "Change `cluster.gpu_constraint` or `cluster.gpu_model`",
    "Partition": "Choose another `cluster.partition` or `cluster.gpu_partition`",
    "Account": "Choose another `cluster.account` or `cluster.gpu_account`",
    "": "Choose another `cluster.qos` or `cluster.gpu_qos`",
}
_AWAITED = {
    "^Priority": "jobs of higher priority",
    "^Resources": "a node with enough free CPUs, memory or GPUs",
    "^JobHeld": "someone to release them with `scontrol release`",
    "^Partition(Down|Inactive)": "their partition to open",
    "NodeNotAvail|NodeDown|^Nodes required|^Reserv": "nodes that are down or reserved",
    _OF_THE_USER: "your other jobs to end",
    "Grp|PerAccount": "room within the limits that you share with others",
    "": "SLURM to start them",
}


def patience(reason: str, others_run: bool, several_partitions: bool) -> float | None:
    """The seconds after which a job with this reason is given up. None if waiting can help.

    `others_run` says whether the user has running jobs besides the controller.
    """
    # SLURM gives the reason for only one partition, and the job may start in another.
    if several_partitions:
        return None
    if re.fullmatch(_OF_ONE_JOB, reason):
        return SECONDS_UNTIL_SURE
    is_alone = re.fullmatch(_OF_THE_USER, reason) and not others_run
    return _SECONDS_UNTIL_LIKELY if is_alone or re.fullmatch(_OF_THE_SETTINGS, reason) else None


def advice(reason: str) -> str:
    """The setting to change, for a job that never starts."""
    return next(text for pattern, text in _ADVICE.items() if re.search(pattern, reason))


def awaited(reason: str) -> str:
    what = next(text for pattern, text in _AWAITED.items() if re.search(pattern, reason))
    return f"{what} ({reason})"
