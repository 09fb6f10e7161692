"""A run's jobs by stage: how many are done, and how long the rest should take."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import NamedTuple

_MODEL_RULES = "embed|fit|compare_pooling|generate|assess|ask_model|(train|evaluate)_hypernetwork"
# By the names of the rules. The first pattern that fits decides.
_STAGES = {
    "Download": r"(download|fetch)_.*",
    "Read corpora": r"read_.*|.*_works|.*_snapshot|write_works_corpus|describe_corpora",
    "Embed": r"split_texts|export_texts|embed|compare_pooling",
    "Train": r"sample_tuples|fit|import_transform|.*_hypernetwork",
    "Benchmark": r"sample_units|import_benchmarks|score|score_control",
    "Decode": r"select_pairs|plan_.*|generate.*|collect_generations",
    "Judge": r"assess|ask_.*|score_.*",
    "Tabulate": r".*",
}
_FIRST_GUESS = {True: 45.0, False: 1.0}
"""The seconds of a job that runs a model and of any other, until some have finished."""


def stage_of(rule: str) -> str:
    return next(stage for stage, pattern in _STAGES.items() if re.fullmatch(pattern, rule))


class Stage(NamedTuple):
    name: str
    done: int
    total: int


class Tally:
    def __init__(
        self, planned: Mapping[str, int], clock: Callable[[], float] = time.monotonic
    ) -> None:
        """`planned` is the number of jobs of each rule."""
        self._planned, self._clock = Counter(planned), clock
        self._running: dict[int, tuple[str, float]] = {}
        self._seconds: dict[str, list[float]] = defaultdict(list)
        self._began = clock()

    def start(self, job: int, rule: str) -> None:
        self._running[job] = rule, self._clock()

    def finish(self, job: int) -> None:
        if started := self._running.pop(job, None):
            self._seconds[started[0]].append(self._clock() - started[1])

    def drop(self, job: int) -> None:
        """For a job that failed, and may be tried again."""
        self._running.pop(job, None)

    def stages(self) -> list[Stage]:
        done, total = Counter[str](), Counter[str]()
        for rule, count in self._planned.items():
            total[stage_of(rule)] += count
            done[stage_of(rule)] += len(self._seconds[rule])
        return [Stage(name, done[name], total[name]) for name in _STAGES if total[name]]

    def elapsed(self) -> float:
        return self._clock() - self._began

    def seconds_left(self) -> float:
        """Each job is taken to last as long as its like have, with as many at once as so far."""
        now, spent = self._clock(), sum(map(sum, self._seconds.values()))
        waiting = self._planned - Counter({rule: len(own) for rule, own in self._seconds.items()})
        work = 0.0
        for rule, started in self._running.values():
            waiting[rule] -= 1
            spent += now - started
            work += max(self._typical(rule) - (now - started), (now - started) / 4)
        work += sum(count * self._typical(rule) for rule, count in (+waiting).items())
        return work / max(1, len(self._running), spent / max(self.elapsed(), 1))

    def _typical(self, rule: str) -> float:
        runs_model = _runs_model(rule)
        alike = [s for r, own in self._seconds.items() if _runs_model(r) == runs_model for s in own]
        return fmean(self._seconds.get(rule) or [_FIRST_GUESS[runs_model], *alike])


def _runs_model(rule: str) -> bool:
    return bool(re.fullmatch(_MODEL_RULES, rule))
