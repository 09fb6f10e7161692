"""All that reaches past Snakemake's documented interface. Each function has a test of its own,
and pyproject.toml admits only the releases that those tests have passed on.
"""

import contextlib
import functools
import io
import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from doc2lora_lab.errors import InputError
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.runner.stamps import Stamps, files_of

_DEFAULT_RATE_LIMIT = (100, 1)
_LOCKS = Path(".snakemake/locks")


class CommandLine(NamedTuple):
    config_files: Sequence[Path]
    config_overrides: Mapping[str, Any]
    cores: int
    is_controller: bool
    """Whether this is the Snakemake that the user started."""
    in_job: bool
    """Whether it runs inside a job, on a compute node."""


def command_line(workflow: Any) -> CommandLine:
    options = workflow.resource_settings
    return CommandLine(
        workflow.overwrite_configfiles,
        workflow.config_settings.config,
        options.cores or options.local_cores or 1,
        workflow.is_main_process,
        workflow.remote_exec,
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


def prefer_rule(workflow: Any, name: str) -> None:
    """To every other rule, as a `ruleorder` for each would."""
    for other in workflow.rules:
        workflow.ruleorder(name, other.name)


@functools.cache
def let_rules_inherit_localrule() -> None:
    """`use rule ... with:` overwrites `localrule` with its default, unlike other directives."""
    from snakemake.ruleinfo import RuleInfo

    initialise = RuleInfo.__init__

    def leaving_it_unset(self: Any, *arguments: Any, **more: Any) -> None:
        initialise(self, *arguments, **more)
        self.localrule = None

    RuleInfo.__init__ = leaving_it_unset


def lift_default_rate_limit(workflow: Any) -> None:
    """It restrains nothing here, but each finished job leaves a timer that wakes the scheduler
    every second for good, which soon takes much of a core. A limit that the user sets stays.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == _DEFAULT_RATE_LIMIT:
        workflow.scheduler.job_rate_limiter = None


def planned_jobs(workflow: Any) -> dict[str, int]:
    """How many jobs of each rule are to run. Snakemake has logged that before `onstart`."""
    return Counter(job.rule.name for job in workflow.dag.needrun_jobs())


def listen(handler: logging.Handler) -> None:
    """Gives it the events that logger plugins get, which only the command line can select."""
    from snakemake.logging import logger

    logger.addHandler(handler)


def lock_files(folder: str) -> Iterator[Path]:
    """Snakemake's locks on files in a folder. `--unlock` would remove other runs' as well."""
    for file in _LOCKS.glob("*.lock"):
        with contextlib.suppress(FileNotFoundError):
            if f"\n{folder}/" in f"\n{file.read_text()}":
                yield file


class PlannedJob(NamedTuple):
    stamp: dict[str, Any]
    given: dict[str, Any]
    """As `files_of` describes it."""
    inputs: list[str]
    """Without the stamp."""
    outputs: list[str]

    @property
    def step(self) -> str:
        return self.stamp["step"]


def read_stamps(files: Sequence[Path], overrides: Mapping[str, Any]) -> Stamps:
    """Those that a config asks for in the current folder. Only Snakemake can read its rules."""
    with _workflow(files, overrides) as workflow:
        return workflow._workflow.globals["stamps"]


def dry_run(files: Sequence[Path], targets: Sequence[str] = ()) -> list[PlannedJob]:
    """The steps that would run in the current folder. The API offers them only as printed text."""
    from snakemake.settings.types import DAGSettings

    with _workflow(files, {}) as workflow:
        graph = workflow.dag(DAGSettings(targets=frozenset(targets), force_incomplete=True))
        graph.execute_workflow(executor="dryrun")
        stamps = workflow._workflow.globals["stamps"]
        return [
            PlannedJob(
                json.loads(stamps.text(job.input.stamp)),
                json.loads(files_of(job.wildcards, job.input, job.output)),
                [str(path) for path in job.input if path != job.input.stamp],
                list(map(str, job.output)),
            )
            for job in workflow._workflow.dag.needrun_jobs(exclude_finished=False)
            if job.input.get("stamp")
        ]


@contextlib.contextmanager
def _workflow(files: Sequence[Path], overrides: Mapping[str, Any]) -> Iterator[Any]:
    from snakemake.api import SnakemakeApi
    from snakemake.settings.enums import Quietness
    from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings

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
