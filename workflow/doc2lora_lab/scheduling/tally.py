"""A run's jobs by stage: how many are done, and how long the rest should take."""

import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

# By the names of the rules. The first pattern that fits decides.
_STAGES = {
    "Download": r"(download|fetch)_.*",
    "Read corpora": r"read_.*|.*_works|.*_snapshot|write_works_corpus|describe_corpora",
    "Embed": r"split_texts|export_texts|embed|compare_pooling",
    "Train": r"sample_tuples|fit|import_transform|.*_hypernetwork",
    "Benchmark": r"sample_units|import_benchmarks|score|score_control",
    "Decode": r"select_pairs|plan_.*|generate.*|collect_generations",
    "Judge": r"assess|ask_.*|score_.*",
    "Tabulate": (
        r"(summarise|render|draw|import|compare|audit)_.*|keep_recipes|rescore_published"
        r"|check_claims|refuse_drift|describe_run|gather_mixtures|list_mixed_titles"
    ),
}
_OTHER = "Other"
_TRUST = 30.0
"""The expected seconds of work after which the run's own pace counts as much as the estimate."""


def stage_of(rule: str) -> str:
    for stage, pattern in _STAGES.items():
        if re.fullmatch(pattern, rule):
            return stage
    # A module's rules may be renamed, as with `as lab_*`.
    return stage_of(rule.partition("_")[2]) if rule else _OTHER


class Stage(NamedTuple):
    name: str
    done: int
    total: int


class Tally:
    def __init__(
        self, planned: Mapping[str, int], clock: Callable[[], float] = time.monotonic
    ) -> None:
        """`planned` is the number of jobs of each rule."""
        self._planned, self._clock, self._began = Counter(planned), clock, clock()
        self._running: dict[int, tuple[str, float]] = {}
        self._seconds: dict[int, float] = {}
        self._done = Counter[str]()
        self.expected: Mapping[int, Callable[[], float]] = {}
        """For each job, a function that estimates its seconds."""

    def start(self, job: int, rule: str) -> None:
        self._running[job] = rule, self._clock()

    def finish(self, job: int) -> None:
        if started := self._running.pop(job, None):
            self._seconds[job] = self._clock() - started[1]
            self._done[started[0]] += 1

    def drop(self, job: int) -> None:
        """For a job that failed, and may be tried again."""
        self._running.pop(job, None)

    def stages(self) -> list[Stage]:
        done, total = Counter[str](), Counter[str]()
        for rule, count in self._planned.items():
            total[stage_of(rule)] += count
            done[stage_of(rule)] += self._done[rule]
        names = (*_STAGES, _OTHER)
        return [Stage(name, done[name], total[name]) for name in names if total[name]]

    def elapsed(self) -> float:
        return self._clock() - self._began

    def seconds_left(self) -> float:
        """The time left, if the remaining jobs keep the pace and the parallelism so far."""
        expected = {job: seconds() for job, seconds in self.expected.items()}
        running = {job: self._clock() - began for job, (_, began) in list(self._running.items())}
        # A job that is overdue shows the pace before it ends.
        known = self._seconds | {j: s for j, s in running.items() if s > expected.get(j, s)}
        due = sum(expected.get(job, seconds) for job, seconds in known.items())
        pace = (_TRUST + sum(known.values())) / (_TRUST + due)
        left = [
            max(pace * seconds - running.get(job, 0), running.get(job, 0) / 4)
            for job, seconds in expected.items()
            if job not in self._seconds
        ]
        spent = sum(self._seconds.values()) + sum(running.values())
        at_once = max(1, len(running), spent / max(self.elapsed(), 1))
        return max([sum(left) / at_once, *left])
