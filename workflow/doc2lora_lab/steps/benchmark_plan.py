"""The embedding, fitting and scoring jobs that a config asks for, with each one's settings."""

from typing import Any

from doc2lora_lab.benchmarks.design import CONTROLS, Design, Method
from doc2lora_lab.settings.benchmarks import Sampling
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.steps.shard_keys import Embedding

Job = dict[str, Any]


class BenchmarkPlan:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.design = _design(settings)
        self.training_corpus = self.design.training_corpus

    def has_vectors(self, space: str, corpus: str) -> bool:
        settings = self._settings
        if space not in settings.active_spaces() or corpus not in settings.active_corpora():
            return False
        files = settings.spaces[space].vector_files()
        return files is None or corpus in files

    def embedding(self, space: str, corpus: str) -> Embedding:
        settings = self._settings
        return Embedding(
            space=settings.spaces[space],
            template=settings.template(space, corpus),
            max_tokens=settings.token_limit(space, corpus),
        )

    def embeddings(self) -> dict[tuple[str, str, str], Job]:
        """By space, corpus and papers: `all`, those `used`, or the `pool` that trains g_θ."""
        settings, jobs = self._settings, dict[tuple[str, str, str], Job]()
        for space, own in settings.active_spaces().items():
            for corpus, entry in settings.active_corpora().items():
                job = {"parts": entry.jobs, "device": settings.device}
                plain = self.embedding(space, corpus)
                stored = plain.model_copy(update={"average_layers": own.averages_layers})
                for papers in dict.fromkeys(["all", entry.embed]):
                    jobs[space, corpus, papers] = job | {"embedding": stored}
                if own.averages_layers and corpus == self.training_corpus:
                    jobs[space, corpus, "pool"] = job | {"embedding": plain}
        return jobs

    def variants(self, space: str) -> list[str]:
        """The transforms that are fitted on a space."""
        if not self.has_vectors(space, self.training_corpus):
            return []
        early = self.design.retrain_before and space in self.design.retrain_spaces
        return ["adapted", "early"] if early else ["adapted"]

    def fits(self) -> dict[tuple[str, str], Job]:
        settings, transform = self._settings, self._settings.transform
        recipe = transform.model_dump(include={"steps", "learning_rate", "temperature", "seed"})
        min_tuples = {"adapted": 1, "early": settings.benchmarks.controls.min_early_tuples}
        return {
            (name, variant): {
                "label": space.label,
                "recipe": {
                    **recipe,
                    "batch_size": transform.batch_size_by_space.get(name, transform.batch_size),
                    "average_layers": space.averages_layers,
                },
                "min_tuples": min_tuples[variant],
                "checkpoint_every": transform.checkpoint_every,
                "device": settings.device,
            }
            for name, space in settings.active_spaces().items()
            for variant in self.variants(name)
        }

    def samples(self) -> dict[str, Job]:
        shared = self._settings.benchmarks
        views = [b for view in ("all", "unseen", "by_year") for b in self.design.benchmarks(view)]
        return {
            name: {
                "benchmarks": [benchmark for benchmark in views if benchmark.corpus == name],
                "sampling": Sampling(
                    seed=shared.seed,
                    benchmarked=corpus.benchmarked,
                    anchors=corpus.anchors,
                    topics=corpus.topics,
                    min_topic_size=corpus.min_topic_size,
                    topic_split_year=shared.controls.topic_split_year,
                    tuning_share=shared.disambiguation.tuning_share,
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
            "resamples": bootstrap.resamples,
            "seed": bootstrap.seed,
        }

    def scores_for(self, summary: str) -> list[tuple[str, Method]]:
        """The corpora and methods whose scores a summary reads."""
        benchmarks, methods = self.design.grids()[summary]
        wanted = [(b.corpus, self.design.scored_as(b, m)) for m in methods for b in benchmarks]
        return [pair for pair in dict.fromkeys(wanted) if self._can_score(*pair)]

    def poolings(self) -> list[tuple[str, str]]:
        """The spaces and corpora on which pooled and full-rank cosines are compared."""
        design = self.design
        return [
            (space, corpus)
            for space in [design.main, *design.base_models]
            for corpus in dict.fromkeys(b.corpus for b in design.field_benchmarks())
            if self.has_vectors(space, corpus) and self._settings.spaces[space].has_rank_rows
        ]

    def _can_score(self, corpus: str, method: Method) -> bool:
        if method in CONTROLS:
            return corpus not in self._settings.skip
        fitted = method.variant in ["raw", *self.variants(method.space)]
        return fitted and self.has_vectors(method.space, corpus)


def _design(settings: Settings) -> Design:
    roles, controls = settings.benchmarks, settings.benchmarks.controls
    main = roles.main or next(iter(settings.spaces))
    taken = {main, *roles.rivals, *roles.base_models, *roles.disambiguation.replace.values()}
    unassigned = [space for space in settings.spaces if space not in taken]

    def others(spaces: list[str]) -> list[str]:
        return [space for space in spaces if space != main]

    return Design(
        protocol=settings.protocol,
        corpora={name: corpus.label for name, corpus in settings.corpora.items()},
        spaces={name: space.label for name, space in settings.spaces.items()},
        tasks={name: list(corpus.benchmark_tasks()) for name, corpus in settings.corpora.items()},
        skip=settings.skip,
        main=main,
        baselines=unassigned if roles.baselines is None else others(roles.baselines),
        rivals=others(roles.rivals),
        base_models=others(roles.base_models),
        replace=roles.disambiguation.replace,
        training_corpus=settings.transform.corpus or next(iter(settings.corpora)),
        unseen=controls.unseen,
        retrain_spaces=controls.retrain_spaces,
        retrain_before=controls.retrain_before,
        topic_split_year=controls.topic_split_year,
        centre_on_replicates=settings.bootstrap.centre == "replicates",
    )
