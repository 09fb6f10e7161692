"""The jobs that set a run's outputs beside the authors', with each one's settings."""

from doc2lora_lab.experiments.labeling.jobs import LabelingJobs, WalkJobs
from doc2lora_lab.experiments.mixing.jobs import MixingJobs
from doc2lora_lab.experiments.shared.pairs.jobs import PairJobs
from doc2lora_lab.paper.archive.manifest import SUBSETS
from doc2lora_lab.paper.recognition import roles_of
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.labeling import AUTHORS_DOCUMENTS
from doc2lora_lab.settings.run import Settings

_NO_CORPUS = "no method ran on the authors' own papers; see `--config pilot`"
_NO_WALK = f"the authors' documents were not scaled; see `walk.documents: {AUTHORS_DOCUMENTS}`"


class PilotJobs:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._labeling = settings, LabelingJobs(settings)

    def labels(self) -> Job:
        labeling = self._labeling
        return self._beside(list(labeling.builders) if labeling.is_chosen else [], _NO_CORPUS)

    def walks(self) -> Job:
        is_theirs = self._settings.walk.documents == AUTHORS_DOCUMENTS
        walkers = WalkJobs(self._settings, self._labeling.main).builders
        return self._beside(list(walkers) if is_theirs else [], _NO_WALK)

    def curves(self) -> Job:
        is_theirs = PairJobs(self._settings).is_chosen
        return self._beside(MixingJobs(self._settings).methods if is_theirs else [], _NO_CORPUS)

    def vectors(self) -> dict[tuple[str, str], Job]:
        """By space and corpus, those whose vectors are set beside the authors'."""
        settings = self._settings
        return {
            (name, corpus): {
                "theirs": theirs,
                "subset": role.name,
                "labels": (settings.spaces[name].label, settings.corpora[corpus].label),
            }
            for name, theirs in settings.archive.compare.items()
            for corpus, role in roles_of(settings)["corpora"].items()
            if settings.archive.vectors and role.name in SUBSETS
            if settings.has_vectors(name, corpus)
        }

    def no_vectors(self) -> list[str]:
        reason = (
            "the run embeds no S2AND subset for which it has the authors' vectors; "
            "see `archive.vectors` and `archive.compare`"
        )
        return [] if self.vectors() else [reason]

    def _beside(self, names: list[str], otherwise: str) -> Job:
        """A method stands beside the authors' of its kind, whatever its model."""
        settings, methods = self._settings, {}
        for name in names:
            space = settings.space_of(name)
            kind = (settings.spaces[space] if space else settings.methods[name]).kind
            methods[name] = (kind, settings.methods[name].label)
        return {"methods": methods, "not_run": [] if methods else [otherwise]}
