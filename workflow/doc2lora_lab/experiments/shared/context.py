"""What the tables of a decoding experiment need to know of the config."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from doc2lora_lab.corpora.hierarchy import Hierarchy, References
from doc2lora_lab.stats.summary import Cell, Summary

if TYPE_CHECKING:
    import pandas as pd

    from doc2lora_lab.experiments.shared.errors import Errors
    from doc2lora_lab.stats.bootstrap import Estimate


@dataclass(frozen=True)
class TableContext:
    hierarchy: Hierarchy = field(default_factory=Hierarchy)
    methods: dict[str, str] = field(default_factory=dict)
    """The labels of the methods that run, by name. The first is the one under study."""
    descriptions: dict[str, dict[str, str]] = field(default_factory=dict)
    """The rows of Table 3, by method."""
    unjudged: tuple[str, ...] = ()
    references: References = "own"
    corpus: str = ""
    protocol: str = "appendix"
    notes: tuple[str, ...] = ()
    """Notes that go under each of the experiment's tables."""
    not_run: tuple[str, ...] = ()
    resamples: int = 1000
    seed: int = 0
    published_errors: bool = False
    whole_panel: bool = False
    """Whether judges that fail their controls count too."""

    def names(self) -> dict[str, str]:
        """The reference name of each scored node, by code."""
        return {node.code: node.reference(self.references) for node in self.hierarchy.scored()}

    def judged(self, present: Iterable[str]) -> list[str]:
        """The field of the round robin, among the methods that have labels."""
        found = set(present) - set(self.unjudged)
        return [method for method in self.methods if method in found]

    @property
    def errors(self) -> "Errors":
        from doc2lora_lab.experiments.shared.errors import Errors

        return Errors(self.resamples, self.seed, self.published_errors)

    def clustered(self) -> "TableContext":
        """A copy with clustered errors, for claims and for errors that the paper does not print."""
        return replace(self, published_errors=False)

    def mean(self, by_node: "pd.Series") -> "Estimate":
        """The mean over the scored nodes, in the order in which the paper resamples them."""
        return self.errors.over_nodes(by_node.reindex(list(self.names())).dropna(), self.hierarchy)

    def error_note(self) -> str:
        if self.published_errors:
            return "As in the paper, errors treat nested nodes as independent. Claims do not."
        return "Errors resample whole branches of the hierarchy."

    def reference_note(self) -> list[str]:
        borrowed = sum(n.reference(self.references) != n.name for n in self.hierarchy.scored())
        note = (
            f"As in the published scores, {borrowed} nodes are scored against a name that is not "
            "their own; `labeling.references: own` corrects that."
        )
        return [note] if borrowed else []

    def summary(
        self,
        title: str,
        caption: str,
        cells: list[Cell],
        row_header: str,
        scores: Sequence["pd.DataFrame"] = (),
        notes: Sequence[str] = (),
    ) -> Summary:
        """The `attrs` of the `scores` name their `models`, and what was `not_run`."""
        models = [model for table in scores for model in table.attrs.get("models", [])]
        gaps = [gap for table in scores for gap in table.attrs.get("not_run", [])]
        always = [*self.notes, *self.hierarchy.notes(), f"Protocol: {self.protocol}."]
        remarks = [*notes, *always] if cells else []
        corpora = [self.corpus] if self.corpus and cells else []
        return Summary(
            title, caption, cells, row_header, corpora, models, remarks, [*self.not_run, *gaps]
        )
