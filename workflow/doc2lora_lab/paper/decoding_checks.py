"""Whether the rivals and instruments of the claims about decoded text beat their own nulls.

Each check takes the table of scores that its claim rests on, and the methods that it compares.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from doc2lora_lab.experiments.labeling import incoherent
from doc2lora_lab.experiments.labeling.label_tables import over_other_nodes
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.errors import pair_names
from doc2lora_lab.experiments.shared.nodes.overlap import BARE, by_node, fuzzy_overlap
from doc2lora_lab.experiments.shared.nodes.panel import Panel
from doc2lora_lab.paper.verdicts import Check
from doc2lora_lab.stats.bootstrap import Estimate

_NO_SOUND_JUDGE = "No judge is shown to tell a node's name from an off-topic label"


class DecodingChecks:
    def __init__(
        self, context: TableContext, labels: Mapping[str, str], scores: Mapping[str, pd.DataFrame]
    ) -> None:
        self._context, self._labels, self._scores = context, labels, scores

    def overlap(self, scores: pd.DataFrame, ours: str, rival: str) -> Iterator[Check]:
        yield from self._name_their_nodes(scores, ours, rival)
        bare = by_node(self._context, scores, "overlap", processing=BARE)
        yield Check.above_zero(
            self._mean(bare[ours] - bare[rival]),
            "The lead does not hold once letter case and punctuation are ignored",
            only_for_support=True,
        )

    def judged(self, decisions: pd.DataFrame, ours: str, rival: str) -> Iterator[Check]:
        yield self._some_judge_is_sound(decisions)
        yield from self._name_their_nodes(self._scores.get("labeling/overlap"), ours, rival)

    def judged_patched(self, decisions: pd.DataFrame, ours: str, rival: str) -> Iterator[Check]:
        yield self._some_judge_is_sound(decisions)
        yield from self._name_their_nodes(self._scores.get("actpatch_nodes/overlap"), ours, rival)

    def belonging(self, verdicts: pd.DataFrame, method: str) -> Iterator[Check]:
        panel = Panel.of_belonging(verdicts, self._context.whole_panel)
        # Without controls, as in the paper, the next check is the judges' test.
        yield Check(bool(panel.passed or not panel.failed), _NO_SOUND_JUDGE)
        accepted = incoherent.outcomes(panel, "real") != "no"
        yield Check.above_zero(
            self._mean(accepted - 0.5), "The judges reject the real nodes' labels too", True
        )

    def lengths(self, lengths: pd.DataFrame, method: str) -> Iterator[Check]:
        """A mean of fewer papers is longer, even if they are drawn at random from the parent."""
        own = lengths.set_index("node")
        parents = {node.code: node.parent for node in self._context.hierarchy.nodes}
        parent = own.reindex(own.index.map(parents)).set_axis(own.index)
        # The members' own length follows from their mean cosine to the centroid.
        variance = parent["length"] ** 2 * ((1 - parent["scatter"]) ** -2 - 1)
        fewer = (parent["sampled"] / own["sampled"] - 1) / (parent["sampled"] - 1)
        null = np.sqrt(parent["length"] ** 2 + variance * fewer)
        reason = "Random papers of the parent, in the same number, have as long a mean"
        yield Check.above_zero(self._mean(own["length"] - null), reason, only_for_support=True)

    def midpoints(self, midpoints: pd.DataFrame, method: str) -> Iterator[Check]:
        """Between distant papers, any vague text has a γ above 0."""
        own = midpoints[midpoints["method"] == method]
        gamma = own.assign(pair=pair_names(own)).pivot(
            index="pair", columns="weight_b", values="gamma"
        )
        margin = gamma[0.5] - gamma.drop(columns=0.5).mean(axis=1)
        reason = "The decode of one source alone is as close to both"
        yield Check.above_zero(self._mean(margin, nested=False), reason, only_for_support=True)

    def identifies(self, _: pd.DataFrame, ours: str, rival: str) -> Iterator[Check]:
        ranks, margin = self._scores.get("actpatch/identified"), None
        if ranks is not None:
            own = ranks[ranks["method"] == rival].set_index("paper")
            chance = own["candidates"].map(lambda n: (1 / np.arange(1, n + 1)).mean())
            margin = self._mean(1 / own["rank"] - chance, nested=False)
        yield Check.above_zero(margin, f"{self._labels[rival]} finds its sources only by chance")

    def _name_their_nodes(
        self, scores: pd.DataFrame | None, ours: str, rival: str
    ) -> Iterator[Check]:
        """A label must fit its own node better than the others, in its words or its meaning."""
        for method in (rival, ours):
            margins = [] if scores is None else self._over_shuffled(scores, method)
            passed = any(Check.above_zero(margin, "").passed for margin in margins)
            reason = f"{self._labels[method]}'s labels fit other nodes as well as their own"
            yield Check(passed, reason, only_for_support=method == ours)

    def _over_shuffled(self, scores: pd.DataFrame, method: str) -> list[Estimate | None]:
        labels, names = by_node(self._context, scores, "label")[method], self._context.names()
        fits = [[fuzzy_overlap(label, names[n], BARE) for n in labels.index] for label in labels]
        tables = [pd.DataFrame(fits, labels.index, labels.index)]
        for experiment in ("labeling", "actpatch_nodes"):
            cosines = self._scores.get(f"{experiment}/similarity")
            if cosines is not None and scores is self._scores.get(f"{experiment}/overlap"):
                own = cosines[cosines["method"] == method]
                tables.append(own.pivot(index="node", columns="named", values="cosine"))
        return [self._mean(over_other_nodes(table)) for table in tables]

    def _some_judge_is_sound(self, decisions: pd.DataFrame) -> Check:
        panel = Panel.of_round_robin(decisions, self._context.whole_panel)
        return Check(bool(panel.passed), _NO_SOUND_JUDGE)

    def _mean(self, values: pd.Series, nested: bool = True) -> Estimate | None:
        """Of values by node, or else by the names of independent units."""
        known, errors = values.dropna(), self._context.errors
        if known.empty:
            return None
        if nested:
            return errors.over_nodes(known, self._context.hierarchy)
        return errors.mean(known, known.index)
