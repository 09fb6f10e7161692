"""With the other snakemake_*.py, all that reaches past Snakemake's documented interface. Each
function has a test, and pyproject.toml admits only the releases that those tests have passed on.
"""

import contextlib
import functools
import io
import json
import logging
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from doc2lora_lab.errors import InputError
from doc2lora_lab.resources import PACKAGE, workflow_root
from doc2lora_lab.runner.node import NodeJob
from doc2lora_lab.runner.stamps import PlannedJob, Stamps
from doc2lora_lab.runner.supervision import GPU_ONLY
from doc2lora_lab.store.code import code_digest

_DEFAULT_RATE_LIMIT = (100, 1)


class CommandLine(NamedTuple):
    config_files: Sequence[Path]
    config_overrides: Mapping[str, Any]
    cores: int
    is_controller: bool
    """Whether this is the Snakemake that the user started."""
    in_job: bool
    """Whether it runs inside a job, on a compute node."""
    is_module: bool
    """Whether another Snakefile imports this one. The config files and overrides are then its."""


def command_line(workflow: Any) -> CommandLine:
    options, is_module = workflow.resource_settings, not workflow.modifier.is_main_snakefile()
    return CommandLine(
        [] if is_module else list(workflow.overwrite_configfiles),
        {} if is_module else workflow.config_settings.config,
        options.cores or options.local_cores or 1,
        workflow.is_main_process,
        workflow.remote_exec,
        is_module,
    )


def submits_jobs(workflow: Any) -> bool:
    """Whether the executor is a remote one. It is not yet chosen while the rules are read."""
    if not workflow.dryrun:
        return workflow.non_local_exec
    # A dry run takes the executor's place, and leaves only these traces of a remote one.
    return workflow.execution_settings.use_threads and workflow.resource_settings.nodes is not None


def limit_resource(workflow: Any, name: str, amount: int) -> None:
    """As `--resources NAME=AMOUNT` does, unless the user gave that."""
    if name not in workflow.global_resources:
        workflow.register_resource(name, amount)


def prefer_rules(workflow: Any, pattern: str) -> None:
    """Prefers the rules whose names match to all the others, as a `ruleorder` for each would."""
    # A `module` may rename rules or leave them out, so this takes their original names.
    own = workflow.modifier.rule_proxies._rules
    names = [name for name in own if workflow.is_rule(workflow.modifier.modify_rulename(name))]
    for name in filter(re.compile(pattern).fullmatch, names):
        for other in names:
            workflow.ruleorder(name, other)


def lift_default_rate_limit(workflow: Any) -> None:
    """Under Snakemake's default limit, each finished job leaves a timer that wakes the scheduler
    every second, which soon takes much of a core. A limit that the user sets stays.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == _DEFAULT_RATE_LIMIT:
        workflow.scheduler.job_rate_limiter = None


def planned_jobs(workflow: Any) -> dict[str, int]:
    """How many jobs of each rule are to run. Snakemake has logged that before `onstart`."""
    return Counter(job.rule.name for job in workflow.dag.needrun_jobs())


def announce(workflow: Any, stamps: Stamps, duration: Callable[[PlannedJob], Any]) -> None:
    """Passes `doc2lora-lab run` a function for each job, which estimates its seconds."""
    from snakemake.logging import logger

    steps = (job for job in workflow.dag.needrun_jobs() if is_step(job, stamps))
    expected = {
        job.jobid: functools.partial(duration(planned(job, stamps)).seconds, job.threads)
        for job in steps
    }
    logger.info(f"{len(expected):,} steps are to run.", extra={"expected": expected})


def listen(handler: logging.Handler) -> None:
    """Gives the handler Snakemake's events. A logger plugin would need the command line."""
    from snakemake.logging import logger

    logger.addHandler(handler)


def require_cache() -> None:
    """Snakemake cannot read any rules without a cache of its own."""
    from snakemake.common import get_appdirs

    cache = Path(get_appdirs().user_cache_dir, "snakemake/source-cache")
    try:
        (cache / "snakemake-runtime-cache").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache / "snakemake-runtime-cache").close()
    except OSError as error:
        raise InputError(
            f"Snakemake cannot write its cache in {cache} ({error.strerror}). Set XDG_CACHE_HOME "
            "to a folder that can be written. Models are then downloaded there too."
        ) from error


def give_jobs_config(workflow: Any, file: Path) -> None:
    """A job on a cluster that is no `NodeJob` reads the rules again, with this config alone."""
    workflow.config_settings.configfiles = [file.absolute()]


def is_step(job: Any, stamps: Stamps) -> bool:
    return stamps.holds(str(job.input.get("stamp")))


def planned(job: Any, stamps: Stamps) -> PlannedJob:
    inputs = [path for path in job.input if path != job.input.stamp]
    return PlannedJob(
        json.loads(stamps.text(job.input.stamp)),
        json.loads(stamps.files_of(job.wildcards, job.input, job.output)),
        stamps.unprefixed(inputs),
        stamps.unprefixed(job.output),
        bool(inputs) and all(path.is_ancient for path in inputs),
    )


def node_job(
    workflow: Any, job: Any, stamps: Stamps, scratch: str | None, gpu_only: bool
) -> NodeJob | None:
    """None if it takes Snakemake to run the job, as for a group or for a user's own rule."""
    is_wrapped = (
        workflow.remote_execution_settings.precommand
        or workflow.deployment_settings.deployment_method
    )
    if is_wrapped or job.is_group() or not is_step(job, stamps):
        return None
    stamp = json.loads(stamps.text(job.input.stamp))
    module = f"{PACKAGE.name}.{stamp['step'].rpartition('.')[0]}"
    return NodeJob(
        f"export {GPU_ONLY}=1; {job.shellcmd}" if gpu_only else job.shellcmd,
        list(map(str, job.input)),
        list(map(str, job.output)),
        list(map(str, job.log)),
        # This process has kept the digest since it made the stamp.
        {module: code_digest(module)} if stamp["code"] else {},
        job.threads,
        scratch,
        workflow.execution_settings.latency_wait,
    )


def planned_steps(files: Sequence[Path], overrides: Mapping[str, Any]) -> list[PlannedJob]:
    """Every step that a config has in the current folder, whether it would run or not."""
    from snakemake.settings.types import DAGSettings

    with _workflow(files, overrides) as api:
        workflow = api._workflow
        targets = frozenset(rule.name for rule in workflow.rules if rule.input and not rule.output)
        api.dag(DAGSettings(targets=targets))
        workflow._prepare_dag(forceall=True, ignore_incomplete=True, lock_warn_only=True)
        workflow._build_dag()
        return _steps(workflow, workflow.dag.jobs)


def dry_run(files: Sequence[Path], targets: Sequence[str] = ()) -> list[PlannedJob]:
    """The steps that would run in the current folder. The API offers them only as printed text."""
    from snakemake.settings.types import DAGSettings

    with _workflow(files, {}) as api:
        graph = api.dag(DAGSettings(targets=frozenset(targets), force_incomplete=True))
        graph.execute_workflow(executor="dryrun")
        return _steps(api._workflow, api._workflow.dag.needrun_jobs(exclude_finished=False))


def _steps(workflow: Any, jobs: Iterable[Any]) -> list[PlannedJob]:
    stamps = workflow.globals["stamps"]
    return [planned(job, stamps) for job in jobs if is_step(job, stamps)]


@contextlib.contextmanager
def _workflow(files: Sequence[Path], overrides: Mapping[str, Any]) -> Iterator[Any]:
    from snakemake.api import SnakemakeApi
    from snakemake.settings.enums import Quietness
    from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings

    require_cache()
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        SnakemakeApi(OutputSettings(dryrun=True, quiet={Quietness.ALL})) as api,
    ):
        try:
            yield api.workflow(
                ResourceSettings(cores=1),
                ConfigSettings(config=dict(overrides), configfiles=list(files)),
                snakefile=workflow_root() / "Snakefile",
            )
        except (Exception, SystemExit) as error:
            cause = error.__cause__ if isinstance(error.__cause__, InputError) else error
            reason = " ".join(str(cause).split())
            raise InputError(f"The run cannot be planned: {reason}") from error
