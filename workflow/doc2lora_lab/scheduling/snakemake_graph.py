"""Has Snakemake repeat exactly the steps that are not current, whatever the dates of their files.

Snakemake has no documented way to be told so. Rules without a stamp keep its own behaviour.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

from snakemake.jobs import Reason

from doc2lora_lab.errors import InputError, exit_on_input_error
from doc2lora_lab.runner.stamps import PlannedJob, Stamps
from doc2lora_lab.runner.status import why_outdated
from doc2lora_lab.scheduling.snakemake_internals import command_line, is_step, planned
from doc2lora_lab.scheduling.snakemake_module import Prefix


def follow_records(
    workflow: Any, run: Path, stamps: Stamps, prefix: Prefix, start: Callable[[], None]
) -> None:
    """`start` is called once the graph is built, if it is to be run. It must lock the run."""

    prepare = workflow._prepare_dag
    # Snakemake's own locks outlive a killed run, and its advice would remove every run's.
    locking = {} if command_line(workflow).is_module else {"nolock": True}

    def prepare_graph(*arguments: Any, **options: Any) -> None:
        prepare(*arguments, **options | locking)
        workflow.dag.__class__ = _graph(type(workflow.dag), run, stamps, prefix, start)

    workflow._prepare_dag = prepare_graph


def _graph(base: Any, run: Path, stamps: Stamps, prefix: Prefix, start: Callable[[], None]) -> type:
    """`base` is Snakemake's graph, or that of an earlier import of this workflow."""

    class Graph(base):
        async def collect_potential_dependencies(self, job: Any, **more: Any) -> AsyncIterator[Any]:
            # No rule makes a stamp: `start` writes them.
            async for found in super().collect_potential_dependencies(job, **more):
                if not stamps.holds(found.file):
                    yield found

        async def incomplete_files(self) -> list[Any]:
            # A step that was killed has no record, which is reason enough to repeat it.
            steps = {path for job in self.jobs if is_step(job, stamps) for path in job.output}
            return [path for path in await super().incomplete_files() if path not in steps]

        async def check_incomplete(self) -> None:
            """Snakemake calls it between building the graph and choosing the jobs to run."""
            await super().check_incomplete()
            if self.workflow.executor_plugin and not self.workflow.dryrun:
                with exit_on_input_error(), prefix.entered():
                    start()

        async def update_needrun(self, **options: Any) -> None:
            """Snakemake calls it again after a user's checkpoint, which may add steps."""
            steps = {
                job: planned(job, stamps)
                for job in self.jobs
                if is_step(job, stamps)
                and job.rule not in self.forcerules
                and not isinstance(self.reason(job), _RecordedReason)
            }
            with exit_on_input_error():
                reasons = prefix.call(why_outdated, run, list(steps.values()))
                for (job, step), why in zip(steps.items(), reasons, strict=True):
                    Graph._give_reason(self, job, step, why)
            await super().update_needrun(**options)

        def _give_reason(self, job: Any, step: PlannedJob, why: str) -> None:
            makers = self.dependencies[job]
            # If a rule's inputs cannot be made, Snakemake would use its old output unchecked.
            for path in set(job.input).difference(*makers.values()):
                is_ours = Path(stamps.unprefixed(path)).is_relative_to(run)
                if is_ours and any(rule.is_producer(path) for rule in self.rules):
                    raise InputError(
                        f"{path} may be outdated, and cannot be made with this config."
                    )
            self._reason[job] = _RecordedReason(why)
            while makers and step.ignores_inputs and not why:
                del self.depending[makers.popitem()[0]][job]

    return Graph


class _RecordedReason(Reason):
    """A reason to run that ignores dates and Snakemake's metadata."""

    def __init__(self, why: str) -> None:
        super().__init__()
        self._why = why

    def __bool__(self) -> bool:
        return bool(self._why or self.forced or self.updated_input_run) and not self.finished

    def __str__(self) -> str:
        return self._why or ("it was forced" if self.forced else "an input is made again")

    def get_names(self) -> Iterator[str]:
        yield "not current" if self._why else str(self)
