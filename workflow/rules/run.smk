# What surrounds the jobs: which of them run, the run's lock and this machine's GPUs.

import logging
import os
from pathlib import Path

from doc2lora_lab.runner import fork_server, run_lock
from doc2lora_lab.runner.kept_config import freeze_config, keep_config
from doc2lora_lab.runner.precisions import keep_precisions
from doc2lora_lab.runner.supervision import naming_a_full_disk
from doc2lora_lab.scheduling import activity, slurm, slurm_internals, snakemake_graph
from doc2lora_lab.scheduling.durations import Duration
from doc2lora_lab.scheduling.resources import LOCAL_GPU, JobResources


def start():
    """From here on the run is fixed: its jobs read what is written now, not the user's config."""
    name, where = settings.name, directives.job_resources
    with naming_a_full_disk():
        run_lock.take_over(name, lambda: slurm.outwait(activity.slurm_jobs_left(name)))
        slurm.cancel_pending(activity.slurm_jobs_left(name))
        if GIVEN.is_module:
            # No file holds what was handed in, and the audit plans the run from files.
            files = [freeze_config(Path(RUN, "stamps"), config)]
        else:
            files, frozen = GIVEN.config_files, freeze_config(run_lock.state_folder(name), config)
            snakemake_internals.give_jobs_config(workflow, frozen)
        keep_config(RUN, files, GIVEN.config_overrides, config)
        keep_precisions(Path(RUN), settings.device, where.on_cluster, where.requests_gpus)
        stamps.write()
    snakemake_module.add_handlers(workflow, before_jobs, recorder.end)


def before_jobs():
    recorder.begin(snakemake_internals.planned_jobs(workflow))
    snakemake_internals.listen(recorder)
    if not GIVEN.is_module:
        snakemake_internals.announce(workflow, stamps, lambda job: Duration(job, settings))
    os.environ.update(directives.job_resources.environment())
    fork_server.serve_this_process()
    snakemake_internals.lift_default_rate_limit(workflow)


def node_job(job):
    gpu_only = directives.job_resources.requests_gpus
    return snakemake_internals.node_job(workflow, job, stamps, settings.cluster.scratch, gpu_only)


# On a full disk, each line that Snakemake cannot add to its log would print a traceback.
logging.raiseExceptions = False

if GIVEN.in_job:
    os.environ.update(directives.job_resources.environment())
    with exit_on_input_error():
        run_lock.join()
elif GIVEN.is_controller:
    snakemake_graph.follow_records(workflow, Path(RUN), stamps, prefix, start)
    if local_gpus := JobResources(settings).local_gpus:
        snakemake_internals.limit_resource(workflow, LOCAL_GPU, local_gpus)
    if settings.cluster.max_gpu_jobs:
        snakemake_internals.limit_resource(workflow, "needs_gpu", settings.cluster.max_gpu_jobs)
    slurm_internals.install(node_job)

recorder = activity.Recorder(settings.name)
