"""The jobs that set a run beside the paper, and what each reads."""

from dataclasses import replace

from doc2lora_lab.experiments.actpatch.jobs import ActPatchJobs
from doc2lora_lab.experiments.labeling.jobs import LabelingJobs, pacs_obstacle
from doc2lora_lab.experiments.mixing.jobs import MixingJobs
from doc2lora_lab.experiments.prompts.jobs import CurveJobs, PointJobs
from doc2lora_lab.experiments.retrieval.jobs import RetrievalJobs
from doc2lora_lab.experiments.retrieval.suite import CHANCE, Method
from doc2lora_lab.experiments.shared.jobs import skipped_judges, table_context
from doc2lora_lab.experiments.shared.pairs.jobs import PairJobs
from doc2lora_lab.paper import values
from doc2lora_lab.paper.recognition import pacs, recognise
from doc2lora_lab.paper.setup import Players, paper_settings
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.labeling import AUTHORS_DOCUMENTS
from doc2lora_lab.settings.models.methods import AuthorsMethod
from doc2lora_lab.settings.models.spaces import D2lSpace
from doc2lora_lab.settings.run import Settings

PUBLISHED_TABLES = ["published_labels", "published_lead", "published_judges"]
PRINTED_TABLES = [f"table{number}" for number in (1, 2, 5, 6, 7, 8, 9, 10, 12)]
"""Those whose final form the authors' archive holds."""

_SPACE_KINDS = {"d2l": ["d2l"], "icae": ["icae"], "encoder": ["sentence_transformer", "specter2"]}
_LABEL_SCORES = ["overlap", "similarity", "round_robin", "incoherent", "length"]


class PaperJobs:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._labeling = settings, LabelingJobs(settings)
        self._benchmarks = RetrievalJobs(settings)
        self._setup = recognise(settings)
        # The data is no input, or a bundle would hold these summaries instead of rebuilding them.
        self._data = values.data_digest()

    def rescoring(self) -> Job:
        return {"pacs": pacs(), "data": self._data}

    def pacs_round_robin(self) -> Job:
        settings, obstacle = self._settings, pacs_obstacle(self._settings)
        not_run = [obstacle] if obstacle else skipped_judges(settings)
        context = table_context(settings, [], not_run, hierarchy=pacs()).clustered()
        methods = {key: method.label for key, method in paper_settings().methods.items()}
        return {"context": replace(context, methods=methods), "data": self._data}

    def comparison(self) -> Job:
        return {"setup": self._setup, "data": self._data}

    def compared_tables(self) -> list[str]:
        """Only these need to be built, so a run of other models is told so at once."""
        compared = values.comparable(self._setup.with_stand_ins())
        return list(dict.fromkeys(value.table for value in compared))

    def reads_archive(self) -> bool:
        """Whether the run fetches the authors' archive anyway, and so has their final tables."""
        settings = self._settings
        kinds = [corpus.source.kind for corpus in settings.active_corpora().values()]
        uses = [settings.archive.transforms, settings.walk.documents == AUTHORS_DOCUMENTS]
        return settings.archive.scores or "archive" in kinds or any(uses)

    def origin(self) -> str:
        """What every table of the run's own results must say first, if anything."""
        if self._settings.archive.scores:
            clustered = ", but for disambiguation, which was computed from their vectors"
            return (
                "The scores are the authors', from their archive"
                f"{clustered * self._settings.archive.vectors}. Only the scorer was run here."
            )
        spaces = self._settings.active_spaces().values()
        if any(isinstance(space, D2lSpace) and space.is_small for space in spaces):
            return "From small models, not the paper's: no reproduction of its values."
        if not values.comparable(self._setup):
            return "From other corpora or models than the paper's: no reproduction of its values."
        return ""

    def claims(self) -> Job:
        settings, players = self._settings, self._players()
        labels = dict(players.methods.values())
        return self.comparison() | {
            "suite": self._benchmarks.suite,
            "players": players,
            "context": replace(self._labeling.context(), methods=labels, descriptions={}),
            "pair_resamples": PairJobs(settings).resamples,
        }

    def benchmark_scores(self) -> list[tuple[str, Method]]:
        read = map(self._benchmarks.scores_for, ["gains", "retrained"])
        chance = [pair for pair in self._benchmarks.scores_for("table2") if pair[1] == CHANCE]
        return list(dict.fromkeys(pair for pairs in [*read, chance] for pair in pairs))

    def decode_scores(self) -> list[str]:
        """Each is `experiment/kind`."""
        others = (MixingJobs, CurveJobs, PointJobs, ActPatchJobs)
        return [
            *(f"labeling/{name}" for name in _LABEL_SCORES if self._labeling.runs(name)),
            *(scores for jobs in others for scores in jobs(self._settings).scores()),
            *ActPatchJobs(self._settings).nulls(),
        ]

    def _players(self) -> Players:
        settings = self._settings
        benchmarked = [s for s in self._benchmarks.suite.transformed() if s not in settings.skip]
        spaces = {
            group: [name for name in benchmarked if settings.spaces[name].kind in kinds]
            for group, kinds in _SPACE_KINDS.items()
        }
        # Those that an experiment names come before others of their kind.
        named = [*self._labeling.builders, *settings.mixing.methods, settings.actpatch.method]
        named += [settings.actpatch.baseline, settings.prompts.method]
        active, methods = settings.active_methods(), dict[str, tuple[str, str]]()
        for name in (name for name in [*named, *active] if name and name in active):
            space = settings.space_of(name)
            kind = (settings.spaces[space] if space else active[name]).kind
            if kind in paper_settings().methods:
                methods.setdefault(kind, (name, active[name].label))
        for name, method in active.items():
            if isinstance(method, AuthorsMethod):
                is_sole = method.method not in methods
                methods[method.method if is_sole else f"{method.method}.labels"] = (
                    name,
                    method.label,
                )
        return Players(spaces, methods, self._labeling.main, settings.prompts.method)
