"""How a config has methods label the nodes of its hierarchy, or why one cannot."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from doc2lora_lab.experiments.shared.jobs import SKIPPED
from doc2lora_lab.methods.requests import MEANS, RequestBuilder
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.corpora import ArchiveSource
from doc2lora_lab.settings.run import Settings

_CHOSEN = "The nodes' central papers and mean points are the authors' own, from their archive."
_CHOSEN_PAPERS = range(1, 31)


class NodeJobs:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._own = settings, settings.labeling
        self.corpus = self._own.corpus or next(iter(settings.corpora))
        self.hierarchy = self._own.nodes()
        source = settings.corpora[self.corpus].source
        self.is_chosen = isinstance(source, ArchiveSource)
        """Whether the corpus has only each node's central papers, in their order."""
        self._has_means = source.means if isinstance(source, ArchiveSource) else None
        if self.is_chosen:
            # No topics are read, so none is a guess.
            nodes = tuple(replace(node, inferred=False) for node in self.hierarchy.nodes)
            self.hierarchy = replace(self.hierarchy, nodes=nodes, note=_CHOSEN)

    def builder(self, method: str) -> RequestBuilder:
        own, cleanup = self._own, self._settings.methods[method].cleanup or "label"
        asked: dict[str, Any] = {"prompt": own.prompt, "max_new_tokens": own.max_new_tokens}
        builder = self._settings.builder(method, "labeling", self.corpus, cleanup=cleanup, **asked)
        if self._has_means and self._has_means == self._settings.space_of(method):
            return replace(builder, given=MEANS) if builder.pick == "random" else builder
        return builder

    def obstacle(self, method: str) -> str | None:
        """Why a method cannot label the nodes."""
        settings, builder = self._settings, self.builder(method)
        if not self.hierarchy.nodes:
            return "the run has no hierarchy of topics to label; see `labeling.hierarchy`"
        if method not in settings.active_methods():
            return SKIPPED
        if builder.looks_up:
            return None
        if self.corpus in settings.skip:
            return f"its corpus is {SKIPPED}"
        if self.is_chosen:
            is_few = builder.pick == "central" and (builder.members or 0) in _CHOSEN_PAPERS
            if builder.given or (is_few and not builder.contrasts):
                return None
            return f"the corpus has only a node's {_CHOSEN_PAPERS[-1]} most central papers"
        if builder.given:
            return "its labels are for the authors' own clusters, which the run does not have"
        if builder.pick == "central" and not settings.has_vectors(
            settings.reference_space, self.corpus
        ):
            return "no space was chosen to find central papers in; see `reference_space`"
        return None

    def clusters(self) -> Job:
        """The settings that `open_clusters` takes."""
        return {"hierarchy": self.hierarchy, "members": self._own.members}


def picks_central(builders: Iterable[RequestBuilder]) -> bool:
    """Whether any needs the reference space's vectors, to find a node's central papers."""
    return any(builder.pick == "central" and not builder.looks_up for builder in builders)
