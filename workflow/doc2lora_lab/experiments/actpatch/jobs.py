"""The jobs that a config asks of this experiment, or why it cannot run."""

from collections.abc import Iterator
from dataclasses import replace

from doc2lora_lab.corpora.hierarchy import Hierarchy
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.jobs import NamedMethods, skipped_judges, table_context
from doc2lora_lab.experiments.shared.nodes.jobs import NodeJobs
from doc2lora_lab.experiments.shared.pairs.jobs import PairJobs
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.models.spaces import ActPatchSpace
from doc2lora_lab.settings.run import Settings


class ActPatchJobs:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._own = settings, settings.actpatch
        self._nodes, self._pairs = NodeJobs(settings), PairJobs(settings)
        key, own = "actpatch.baseline", self._own
        compared = [own.method, own.baseline] if own.baseline else []
        self._named = NamedMethods(
            settings, key, compared, lambda _: self._pairs.scoring_obstacle()
        )
        self.methods = self._named.running
        self.node_methods = NamedMethods(settings, key, compared, self._nodes.obstacle).running
        self.is_judged = not self._judging_obstacle()

    def requests(self) -> Job:
        settings, own, mixing = self._settings, self._own, self._settings.mixing
        subfields = own.identification.subfields or mixing.pairs
        blenders = [
            self._pairs.blender(
                name, "actpatch", own.prompt, own.max_new_tokens, template=mixing.template
            )
            for name in self.methods
        ]
        return {
            "settings": own,
            "builders": [replace(builder, norm="none") for builder in blenders],
            "blenders": blenders,
            "own_variant": self._patched().model_dump(
                include={"layer", "slots", "pooling", "style"}
            ),
            "scheme": subfields.scheme or settings.corpora[self._pairs.corpus].topics,
            "prefix": subfields.prefix,
            "template": mixing.template,
            "seed": mixing.seed,
        }

    def node_requests(self) -> Job:
        own = self._own
        asked: Job = {"prompt": own.node_prompt, "max_new_tokens": own.node_max_new_tokens}
        labelers = map(self._nodes.builder, self.node_methods)
        question = {} if self._patched().style == "question" else {"style": "question"}
        return {
            "builders": [replace(builder, **asked) for builder in labelers],
            "options": {own.baseline: question},
            **self._nodes.clusters(),
        }

    def scores(self) -> list[str]:
        """The tables of scores that the comparison reads."""
        return [
            *(["actpatch/identified", "actpatch/midpoints"] if self.methods else []),
            *(["actpatch_nodes/overlap"] if self.node_methods else []),
            *(["actpatch_verdicts/decisions"] if self.is_judged else []),
        ]

    def nulls(self) -> list[str]:
        """The scores that tell the claims whether the labels fit their own nodes best."""
        return ["actpatch_nodes/similarity"] if self.methods and self.node_methods else []

    def context(self) -> TableContext:
        nodes, pairs = self._nodes, self._pairs
        return table_context(
            self._settings,
            [*self.methods, *self.node_methods],
            [*self._named.not_run, *self._missing_parts()],
            [pairs.corpus, *([nodes.corpus] if self.node_methods else [])],
            hierarchy=nodes.hierarchy if self.node_methods else Hierarchy(),
            notes=pairs.notes(),
        )

    def sweep_context(self) -> TableContext:
        corpora = [self._pairs.corpus]
        return table_context(self._settings, self.methods, self._named.not_run, corpora)

    def _missing_parts(self) -> Iterator[str]:
        for method in self.methods:
            if reason := self._nodes.obstacle(method):
                yield f"node labels ({reason})"
            elif reason := self._judging_obstacle():
                yield f"the judges' comparison ({reason})"
            if reason := self._pairs.selection_obstacle():
                yield f"γ ({reason})"
        if self.is_judged:
            yield from skipped_judges(self._settings)

    def _judging_obstacle(self) -> str | None:
        if len(self.node_methods) < 2:
            return "it needs the node labels of two methods"
        if not self._settings.active_judges():
            return "no judge is configured, or all are skipped"
        return None

    def _patched(self) -> ActPatchSpace:
        settings = self._settings
        space = settings.spaces[settings.space_of(settings.actpatch.baseline or "") or ""]
        assert isinstance(space, ActPatchSpace)
        return space


def question_sets(settings: Settings) -> dict[str, int]:
    """The two methods' labels of each node, and a control, in both orders."""
    pairs = len(settings.labeling.nodes().scored()) * (1 + bool(settings.labeling.off_topic))
    return {"actpatch": 2 * pairs} if ActPatchJobs(settings).is_judged else {}
