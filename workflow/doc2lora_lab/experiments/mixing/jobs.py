"""The jobs that a config asks of this experiment, or why it cannot run."""

from dataclasses import replace

from doc2lora_lab.experiments.shared.jobs import NamedMethods
from doc2lora_lab.experiments.shared.pairs.jobs import PairJobs
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.run import Settings


class MixingJobs:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._pairs, own = settings, PairJobs(settings), settings.mixing
        # The authors' archive has the positions themselves, so those need no scorer.
        pairs = self._pairs
        obstacle = pairs.selection_obstacle if settings.archive.scores else pairs.curve_obstacle
        self._named = NamedMethods(
            settings,
            "mixing.methods",
            [*own.methods, *own.unplotted],
            lambda method: obstacle(),
        )
        self.methods = self._named.running

    def requests(self) -> Job:
        return self._pairs.curves(self.methods)

    def scores(self) -> list[str]:
        return ["mixing/curves"] if self.methods else []

    def summaries(self) -> dict[str, Job]:
        curves, shown = self._pairs.context(self._named), self._settings.mixing.methods
        plotted = {name: label for name, label in curves.methods.items() if name in shown}
        return {
            "table1": {"context": replace(curves, methods=plotted, notes=())},
            "mixing_curves": {"context": curves},
            "mixing_slopes": {"context": curves},
        }
