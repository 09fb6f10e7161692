"""The jobs that a config asks of this experiment, or why it cannot run."""

from dataclasses import replace

from doc2lora_lab.corpora.hierarchy import Hierarchy
from doc2lora_lab.experiments.shared.jobs import NamedMethods, table_context
from doc2lora_lab.experiments.shared.nodes.jobs import NodeJobs
from doc2lora_lab.experiments.shared.pairs.jobs import PairJobs
from doc2lora_lab.methods.requests import RequestBuilder
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.run import Settings


class PointJobs:
    """Table 6: node labels and midpoints under each paraphrase."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._nodes, self._pairs = settings, NodeJobs(settings), PairJobs(settings)
        self._named = NamedMethods(
            settings,
            "prompts.method",
            [settings.prompts.method],
            lambda method: self._pairs.scoring_obstacle(),
        )
        self.methods = self._named.running

    def labelers(self) -> list[RequestBuilder]:
        """How the method labels nodes, if it can."""
        nodes = self._nodes
        return [nodes.builder(method) for method in self.methods if not nodes.obstacle(method)]

    def requests(self) -> Job:
        own, (method,) = self._settings.prompts, self.methods
        budget = own.midpoints.max_new_tokens
        return {
            "settings": own,
            "labeler": next(iter(self.labelers()), None),
            "blender": self._pairs.blender(method, "midpoints", "", budget, norm="none"),
            "seed": self._settings.mixing.seed,
            **self._nodes.clusters(),
        }

    def scores(self) -> list[str]:
        return ["prompts/prompt_points"] if self.methods else []

    def summaries(self) -> dict[str, Job]:
        gaps = filter(None, map(self._nodes.obstacle, self.methods))
        not_run = [*self._named.not_run, *(f"node labels ({gap})" for gap in gaps)]
        corpora = [self._pairs.corpus, *([self._nodes.corpus] if self.labelers() else [])]
        # The errors need only the hierarchy's shape. Its notes belong under the tables of labels.
        nodes = tuple(replace(node, inferred=False) for node in self._nodes.hierarchy.nodes)
        context = table_context(
            self._settings, self.methods, not_run, corpora, hierarchy=Hierarchy(nodes)
        )
        return {"table6": {"context": context}, "prompt_wording": {"context": context.clustered()}}


class CurveJobs:
    """Figure 2: the mixing curves under each paraphrase."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._pairs = settings, PairJobs(settings)
        self._named = NamedMethods(
            settings,
            "prompts.curve_methods",
            settings.prompts.curve_methods,
            lambda method: self._pairs.curve_obstacle(),
        )
        self.methods = self._named.running

    def requests(self) -> Job:
        own = self._settings.prompts
        asked = {"prompts": own.abstract_prompts, "count": own.curve_pairs}
        return asked | self._pairs.curves(self.methods)

    def scores(self) -> list[str]:
        return ["paraphrases/curves", "paraphrases/curve_points"] if self.methods else []

    def summaries(self) -> dict[str, Job]:
        names = ("paraphrase_curves", "paraphrase_slopes", "paraphrase_similarity")
        return {name: {"context": self._pairs.context(self._named)} for name in names}
