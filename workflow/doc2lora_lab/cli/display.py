"""What `doc2lora-lab run` shows while it works, as a handler for Snakemake's logger interface."""

import contextlib
import logging
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from doc2lora_lab.cli import outcome
from doc2lora_lab.progress import duration
from doc2lora_lab.rendering.escaping import terminal
from doc2lora_lab.report.outline import unknown_target
from doc2lora_lab.runner.supervision import full_disk
from doc2lora_lab.scheduling.tally import Tally
from doc2lora_lab.stats.summary import Summary

NAME = "doc2lora-lab"
_SECONDS_BETWEEN_LINES = 30
_JOBS_SHOWN = 6


class Display:
    """A live panel on a terminal. Elsewhere, a plain line now and then."""

    def __init__(self, targets: Sequence[str], console: Console | None = None) -> None:
        self._targets, self._console = targets, console or Console(stderr=True)
        self.tally: Tally | None = None
        """None until there are jobs to run."""
        self._logs: dict[int, tuple[str, list[str]]] = {}
        """The name and the logs of each running job."""
        self._live = Live(console=self._console, transient=True, get_renderable=self._panel)
        self._headlines: dict[int, Path] = {}
        """The summaries to print as soon as they exist, by the job that writes each."""
        self._said_at = 0.0
        self.failures = 0

    def register(self) -> None:
        """Makes it the plugin that `--logger doc2lora-lab` selects."""
        plugin: Any = SimpleNamespace(LogHandler=type("Handler", (_Handler,), {"display": self}))
        LoggerPluginRegistry().register_plugin(NAME, plugin)

    def close(self) -> None:
        self._live.stop()

    def show(self, record: logging.LogRecord) -> None:
        given = vars(record)
        match given.get("event"):
            case LogEvent.RUN_INFO if not self.tally:
                self._begin({rule: n for rule, n in given["stats"].items() if rule != "total"})
            case LogEvent.JOB_INFO if self.tally:
                self._logs[given["jobid"]] = _job_name(given), given["log"]
                for file in given.get("output", []):
                    if outcome.is_headline(file, self._targets):
                        self._headlines[given["jobid"]] = Path(file).absolute()
                self.tally.start(given["jobid"], given["rule_name"])
            case LogEvent.JOB_FINISHED if self.tally:
                self._finish(self.tally, given["job_id"])
            case LogEvent.JOB_ERROR:
                self._fail(given)
            case LogEvent.ERROR if given.get("exception") == "MissingRuleException":
                self._say(f"Error: {unknown_target(self._targets)}")
            case LogEvent.ERROR if given.get("exception") == "RuleException" and self.tally:
                pass  # It quotes the command line. The job's own error follows.
            case _ if self.tally and "expected" in given:
                self.tally.expected = given["expected"]
            # After a failure, Snakemake's errors repeat it. Warnings, as of a long wait, do not.
            case _ if record.levelno == logging.WARNING and self._logs:
                self._say(record.getMessage())
            case _ if record.levelno >= logging.WARNING and not self.failures:
                self._say(record.getMessage())

    def _begin(self, planned: dict[str, int]) -> None:
        self.tally = Tally(planned)
        if self._console.is_terminal:
            self._live.start()
        else:
            self._say(f"{sum(planned.values()):,} jobs to run.")

    def _finish(self, tally: Tally, job: int) -> None:
        tally.finish(job)
        _, logs = self._logs.pop(job, ("", []))
        for line in _lines(logs):
            if line.startswith("Warning: "):
                self._say(line)
        if headline := self._headlines.pop(job, None):
            outcome.print_table(self._console, Summary.read(headline))
            self._say(f"That took {duration(tally.elapsed())}. The run goes on.")
        if (
            not self._console.is_terminal
            and tally.elapsed() > self._said_at + _SECONDS_BETWEEN_LINES
        ):
            self._said_at = tally.elapsed()
            begun = [f"{s.name} {s.done}/{s.total}" for s in tally.stages() if s.done]
            self._say(f"{_timing(tally)}: {', '.join(begun)}")

    def _fail(self, given: dict[str, Any]) -> None:
        # Snakemake repeats each error at the end, by when the job is no longer listed.
        if self.tally and (job := self._logs.pop(given["jobid"], None)):
            self.tally.drop(given["jobid"])
            self.failures += 1
            cause = failure_cause(job[1]) or given.get("rule_msg") or "It gave no reason."
            logs = f"\n  Log: {', '.join(given['log'])}" if given["log"] else ""
            self._say(f"Failed: {job[0]}\n  {cause}{logs}")

    def _say(self, text: str) -> None:
        self._console.print(Text(terminal(text, keep_lines=True)), soft_wrap=True)

    def _panel(self) -> Group:
        if not self.tally:
            return Group()
        stages = Table.grid(padding=(0, 2))
        for stage in self.tally.stages():
            bar = ProgressBar(stage.total, stage.done, width=30)
            stages.add_row(stage.name, bar, f"{stage.done}/{stage.total}")
        jobs = [
            Text(
                terminal(f"  {[name, *_lines(logs)][-1]}"), "dim", no_wrap=True, overflow="ellipsis"
            )
            for name, logs in list(self._logs.values())[:_JOBS_SHOWN]
        ]
        return Group(stages, Text(_timing(self.tally)), *jobs)


def failure_cause(logs: Sequence[str]) -> str:
    """A job's own message, or else the last line that it wrote, which ends a traceback."""
    lines = _lines(logs)
    own = [number for number, line in enumerate(lines) if line.startswith("Error: ")]
    if own:
        return " ".join(lines[own[-1] :]).removeprefix("Error: ")
    return full_disk() or "".join(lines[-1:])


def _timing(tally: Tally) -> str:
    return f"{duration(tally.elapsed())} so far, about {duration(tally.seconds_left())} left"


def _job_name(given: dict[str, Any]) -> str:
    named = [value for value in given["wildcards"].values() if not value.isdigit()]
    return f"{given['rule_name']} ({', '.join(named)})" if named else given["rule_name"]


def _lines(logs: Sequence[str]) -> list[str]:
    lines: list[str] = []
    for log in logs:
        with contextlib.suppress(OSError):
            lines += Path(log).read_text("utf-8", "replace").splitlines()
    return [line for line in lines if line.strip()]


class _Handler(LogHandlerBase):
    display: Display
    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    def emit(self, record: logging.LogRecord) -> None:
        self.display.show(record)
