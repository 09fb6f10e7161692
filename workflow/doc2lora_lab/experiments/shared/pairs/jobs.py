"""How a config has methods decode between papers, or why they cannot."""

from collections.abc import Iterable
from typing import Any

from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.jobs import NO_SCORER, SKIPPED, NamedMethods, table_context
from doc2lora_lab.methods.requests import RequestBuilder
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.corpora import ArchiveSource
from doc2lora_lab.settings.run import Settings

# A method's own settings are meant for the members and labels of clusters.
_WHOLE = {"abstract_chars": None, "one_line": False, "cleanup": "none", "max_chars": None}
_DISTANT = (
    "Pairs are selected for distance (mixing.pairs.selection), which makes their sources easier "
    "to tell apart than those of random pairs, and raises γ."
)


class PairJobs:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._own = settings, settings.mixing
        self.corpus = self._own.corpus or settings.labeling.corpus or next(iter(settings.corpora))
        self.is_chosen = isinstance(settings.corpora[self.corpus].source, ArchiveSource)
        """Whether the corpus brings its pairs. The authors selected theirs for distance."""
        self._distant = self._own.pairs.selection == "distant" and not self.is_chosen
        self.selects_by = settings.reference_space if self._distant else None
        self.resamples = self._own.resamples or settings.bootstrap.resamples

    def selection_obstacle(self) -> str | None:
        """Why no pairs can be selected."""
        if self.corpus in self._settings.skip:
            return f"its corpus is {SKIPPED}"
        if self._distant and not self._settings.has_vectors(self.selects_by, self.corpus):
            return "no space was chosen to find distant pairs in; see `reference_space`"
        return None

    def scoring_obstacle(self) -> str | None:
        """Why decodes of the corpus's papers cannot be scored."""
        if self.corpus in self._settings.skip:
            return f"its corpus is {SKIPPED}"
        if self._settings.scorer not in self._settings.active_spaces():
            return NO_SCORER
        return None

    def curve_obstacle(self) -> str | None:
        return self.scoring_obstacle() or self.selection_obstacle()

    def notes(self) -> tuple[str, ...]:
        """What must be said under any table of the selected pairs."""
        are_distant = self.selects_by or self.is_chosen
        return (_DISTANT,) if are_distant and not self.selection_obstacle() else ()

    def context(self, named: NamedMethods) -> TableContext:
        """The context of a table of these methods' curves."""
        more = {"notes": self.notes(), "resamples": self.resamples}
        return table_context(self._settings, named.running, named.not_run, [self.corpus], **more)

    def selection(self) -> Job:
        settings, mixing = self._settings, self._settings.mixing
        space = settings.spaces.get(self.selects_by or "")
        return {
            "settings": mixing.pairs,
            "scheme": mixing.pairs.scheme or settings.corpora[self.corpus].topics,
            "averages_layers": bool(space and space.averages_layers),
            "template": mixing.template,
            "seed": mixing.seed,
        }

    def curves(self, methods: Iterable[str]) -> Job:
        own = self._own
        builders = [
            self.blender(name, "mixing", own.prompt, own.max_new_tokens, template=own.template)
            for name in methods
        ]
        return {"builders": builders, "weights": own.weights, "template": own.template}

    def blender(
        self, method: str, experiment: str, prompt: str, budget: int, **fixed: Any
    ) -> RequestBuilder:
        """How a method is asked about a mixture of whole texts."""
        settings = self._settings
        space = settings.spaces.get(settings.space_of(method) or "")
        unit_rows = settings.mixing.renormalize and space and space.has_rank_rows
        asked = {
            "prompt": prompt,
            "max_new_tokens": budget,
            "norm": "rows" if unit_rows else "none",
        }
        return settings.builder(method, experiment, self.corpus, **_WHOLE | asked | fixed)
