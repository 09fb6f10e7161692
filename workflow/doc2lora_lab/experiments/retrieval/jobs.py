"""The sampling and scoring jobs that a config asks for, with each one's settings."""

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.retrieval.suite import CONTROLS, Method, Suite
from doc2lora_lab.experiments.retrieval.tasks import TASKS
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.benchmarks import Sampling
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.stages.jobs import EmbeddingJobs


class RetrievalJobs:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        _require_known_tasks(settings)
        self.suite = _suite(settings)
        self._variants = EmbeddingJobs(settings).variants

    def samples(self) -> dict[str, Job]:
        shared = self._settings.benchmarks
        split_seed = shared.disambiguation.split_seed
        each = map(self.suite.benchmarks, ("all", "unseen", "by_year"))
        views = dict.fromkeys(benchmark for own in each for benchmark in own)
        return {
            name: {
                "benchmarks": [benchmark for benchmark in views if benchmark.corpus == name],
                "seeds": shared.seeds,
                "held_out": self.suite.held_out and name == self.suite.training_corpus,
                "sampling": Sampling(
                    seed=shared.seed,
                    benchmarked=corpus.benchmarked,
                    anchors=corpus.anchors,
                    topics=corpus.topics,
                    min_topic_size=corpus.min_topic_size,
                    topic_split_year=shared.controls.topic_split_year,
                    tuning_share=shared.disambiguation.tuning_share,
                    split_seed=shared.seed if split_seed is None else split_seed,
                    next_paper=shared.next_paper,
                    topic=shared.topic,
                    collaboration=shared.collaboration,
                ),
            }
            for name, corpus in self._settings.active_corpora().items()
        }

    def scoring(self) -> Job:
        benchmarks, bootstrap = self._settings.benchmarks, self._settings.bootstrap
        return {
            "neighbours": benchmarks.topic.neighbours,
            "threshold_step": benchmarks.disambiguation.threshold_step,
            "within_blocks": benchmarks.disambiguation.resample == "within_blocks",
            "min_units": benchmarks.controls.min_units,
            "published_errors": bootstrap.errors == "published",
            "resamples": bootstrap.resamples,
            "seed": bootstrap.seed,
        }

    def scores_for(self, summary: str) -> list[tuple[str, Method]]:
        """The corpora and methods whose scores a summary reads."""
        benchmarks, methods = self.suite.grids()[summary]
        wanted = [(b.corpus, self.suite.scored_as(b, m)) for m in methods for b in benchmarks]
        return [pair for pair in dict.fromkeys(wanted) if self._can_score(*pair)]

    def poolings(self) -> list[tuple[str, str]]:
        """The spaces and corpora on which pooled and full-rank cosines are compared."""
        suite = self.suite
        return [
            (space, corpus)
            for space in [suite.main, *suite.base_models]
            for corpus in dict.fromkeys(b.corpus for b in suite.field_benchmarks())
            if self._settings.has_vectors(space, corpus)
            and self._settings.spaces[space].has_rank_rows
        ]

    def _can_score(self, corpus: str, method: Method) -> bool:
        if method in CONTROLS:
            return corpus not in self._settings.skip
        fitted = method.variant in ["raw", *self._variants(method.space)]
        return fitted and self._settings.has_vectors(method.space, corpus)


def _require_known_tasks(settings: Settings) -> None:
    for name, corpus in settings.corpora.items():
        if unknown := [task for task in corpus.benchmark_tasks() if task not in TASKS]:
            raise InputError(
                f"corpora.{name}.tasks names {unknown[0]!r}, which is no task. "
                f"Choose from {', '.join(TASKS)}."
            )


def _suite(settings: Settings) -> Suite:
    roles, controls = settings.benchmarks, settings.benchmarks.controls
    main = roles.main or next(iter(settings.spaces))
    taken = {main, *roles.rivals, *roles.base_models, *roles.disambiguation.replace.values()}
    unassigned = [space for space in settings.spaces if space not in taken]

    def others(spaces: list[str]) -> list[str]:
        return [space for space in spaces if space != main]

    baselines = unassigned if roles.baselines is None else roles.baselines
    return Suite(
        protocol=settings.protocol,
        corpora={name: corpus.label for name, corpus in settings.corpora.items()},
        spaces={name: space.label for name, space in settings.spaces.items()},
        tasks={name: list(corpus.benchmark_tasks()) for name, corpus in settings.corpora.items()},
        skip=settings.skip,
        main=main,
        baselines=others(list(dict.fromkeys([*baselines, *roles.adapted]))),
        rivals=others(roles.rivals),
        base_models=others(roles.base_models),
        replace=roles.disambiguation.replace,
        training_corpus=EmbeddingJobs(settings).training_corpus,
        unseen=controls.unseen,
        retrain_spaces=controls.retrain_spaces,
        retrain_before=controls.retrain_before,
        topic_split_year=controls.topic_split_year,
        centre_on_replicates=settings.bootstrap.centre == "replicates",
        held_out=bool(EmbeddingJobs(settings).held_out),
        supplied_transforms=tuple(settings.archive.transforms),
        adapted=tuple(roles.adapted),
    )
