"""The embedding and fitting jobs that a config asks for, with each one's settings."""

from doc2lora_lab.models.revisions import revision_of
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.base import ModelName
from doc2lora_lab.settings.models.spaces import TextEncoderSpace
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.stages.keys.embeddings import Embedding


def reseeded(name: str, offset: int) -> str:
    """The name of a file or variant under a later seed."""
    return f"{name}-{offset}" if offset else name


def _version(model: str) -> tuple[str, str | None]:
    return model.partition("@")[0], revision_of(model)


class EmbeddingJobs:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.training_corpus = settings.transform.corpus or next(iter(settings.corpora))
        is_benchmarked = bool(settings.corpora[self.training_corpus].benchmark_tasks())
        self.held_out = settings.transform.held_out * is_benchmarked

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

    def shared_with(self, space: str, corpus: str) -> str | None:
        """Another space that runs this one's sentence encoder on the same texts."""
        settings, own = self._settings, self.embedding(space, corpus)
        if not (model := own.space.sentence_encoder()):
            return None
        plain = TextEncoderSpace(
            kind="sentence_transformer", model=ModelName(model), dtype=own.space.dtype
        )
        for name, other in settings.active_spaces().items():
            if (
                other.options() == plain.options()
                and _version(other.names()["model"]) == _version(model)
                and self.embedding(name, corpus) == own.model_copy(update={"space": other})
            ):
                return name
        return None

    def variants(self, space: str) -> list[str]:
        """The transforms that are fitted on a space."""
        if not self._settings.has_vectors(space, self.training_corpus):
            return ["adapted"] if space in self._settings.archive.transforms else []
        controls = self._settings.benchmarks.controls
        early = controls.retrain_before and space in controls.retrain_spaces
        return ["adapted", "early"] if early else ["adapted"]

    def seeds_of(self, space: str, variant: str) -> list[str]:
        """A variant's name under each seed. The authors' g_θ serves for them all."""
        is_supplied = variant == "adapted" and space in self._settings.archive.transforms
        seeds = 1 if is_supplied else self._settings.benchmarks.seeds
        return [reseeded(variant, offset) for offset in range(seeds)]

    def transforms(self, space: str) -> list[str]:
        return [name for variant in self.variants(space) for name in self.seeds_of(space, variant)]

    def tuples(self) -> Job:
        settings = self._settings
        return {
            "sampling": settings.transform.tuples,
            "before_year": settings.benchmarks.controls.retrain_before,
            "held_out": self.held_out,
        }

    def fits(self) -> dict[tuple[str, str], Job]:
        """By space, and by variant under each seed."""
        settings, transform = self._settings, self._settings.transform
        recipe = transform.model_dump(include={"steps", "learning_rate", "epsilon", "temperature"})
        min_tuples = {"adapted": 1, "early": settings.benchmarks.controls.min_early_tuples}
        return {
            (name, seeded): {
                "label": space.label,
                "recipe": {
                    **recipe,
                    "seed": transform.seed + offset,
                    "batch_size": transform.batch_size_by_space.get(name, transform.batch_size),
                    "average_layers": space.averages_layers,
                },
                "min_tuples": min_tuples[variant],
                "checkpoint_every": transform.checkpoint_every,
                "device": settings.device,
            }
            for name, space in settings.active_spaces().items()
            for variant in self.variants(name)
            for offset, seeded in enumerate(self.seeds_of(name, variant))
        }
