# What every job asks for, and the run's lock. Included after all rules. See docs/cluster.md.

import logging
import os

from doc2lora_lab.steps import run_lock
from doc2lora_lab.steps.workloads import Workload


def fixed_workloads():
    """Of the rules whose needs do not show in their input files."""
    loads = dict.fromkeys(
        ["read_table", "read_s2and", "write_works_corpus"], Workload(memory_mb=8000)
    )
    if "index_snapshot" in RULES:
        a_pass = Workload(memory_mb=2000, minutes=30 + 5 * SNAPSHOT_GB / len(SCAN_JOBS))
        a_query = Workload(memory_mb=5000, minutes=30 + SNAPSHOT_GB / 2)
        loads |= dict.fromkeys(["index_snapshot", "extract_works"], a_pass)
        loads |= dict.fromkeys(["find_obsolete_works", "select_works"], a_query)
    return loads


RULES = {each.name: each for each in workflow.rules}
for name, each in RULES.items():
    set_by_user = workflow.resource_settings.overwrite_resources.get(name, {})
    for key, value in site.directive(stamps, fixed_workloads().get(name)).items():
        if key not in set_by_user:
            each.resources[key] = value

if site.local_gpus and "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", site.local_gpus)
os.environ.update(site.environment())
# On a full disk, each line that Snakemake cannot add to its log would print a traceback.
logging.raiseExceptions = False


def lift_default_rate_limit():
    """It restrains nothing here, but each finished job leaves a timer that wakes the scheduler
    every second for good, which soon takes much of a core. A limit that the user sets stays.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def or_exit(action, *arguments):
    try:
        action(*arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")


if workflow.is_main_process:
    run_lock.clear_stale_locks(settings.name)
elif workflow.remote_exec:
    or_exit(run_lock.join)
