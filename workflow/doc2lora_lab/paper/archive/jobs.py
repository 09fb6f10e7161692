"""The jobs that read the authors' archive, with each one's settings."""

from collections.abc import Iterable
from dataclasses import replace

from doc2lora_lab.experiments.actpatch.jobs import ActPatchJobs
from doc2lora_lab.experiments.labeling.jobs import LabelingJobs, WalkJobs
from doc2lora_lab.experiments.mixing.jobs import MixingJobs
from doc2lora_lab.experiments.prompts.jobs import CurveJobs, PointJobs
from doc2lora_lab.experiments.retrieval.jobs import RetrievalJobs
from doc2lora_lab.experiments.retrieval.suite import CHANCE, Benchmark, Method
from doc2lora_lab.paper.archive.manifest import BASE_MODELS, SCORES, SUBSETS, VECTORS, local_inputs
from doc2lora_lab.paper.recognition import roles_of
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.run import Settings

BY_BASE_MODEL = ["table2", "table9", "table10", "error_bars", "seeds"]
"""The tables from the pools of each base model. The others are from those of appendix I."""
_EARLY_YEAR, _SPLIT_YEAR = 2018, 2016

_Scores = list[tuple[Benchmark, Method]]


class ArchiveJobs:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._labeling = settings, LabelingJobs(settings)
        self._retrieval = RetrievalJobs(settings)
        self._suite = suite = self._retrieval.suite
        self._roles = {
            section: {name: role.name for name, role in roles.items()}
            for section, roles in roles_of(settings).items()
        }
        # The claims set each space against chance, on the same units.
        self._in_appendix = self._scores(suite.grids().keys() - {*BY_BASE_MODEL})
        self._in_appendix += [(b, m) for b, m in self._scores(["table2"]) if m == CHANCE]
        self.methods = sorted({method for _, method in self._in_appendix})
        """Those whose scores are read from the pools of appendix I."""

    def local_inputs(self, tier: str) -> list[str]:
        own = self._settings.archive
        return local_inputs(tier, own.local_copy, own.manifest)

    def tiers_for(self, corpus: str) -> list[str]:
        has_vectors = (
            self._settings.archive.vectors and self._roles["corpora"].get(corpus) in SUBSETS
        )
        return [SCORES, VECTORS] if has_vectors else [SCORES]

    def pools_for(self, table: str) -> list[tuple[str, str]]:
        """The corpora and base models that one of `BY_BASE_MODEL` reads."""
        return list(dict.fromkeys(map(self._pool_of, self._scores([table]))))

    def base_model_pools(self) -> dict[tuple[str, str], Job]:
        """By corpus and base model."""
        by_pool: dict[tuple[str, str], _Scores] = {}
        for score in self._scores(BY_BASE_MODEL):
            by_pool.setdefault(self._pool_of(score), []).append(score)
        return {
            pool: self._reading(pool[0], sorted({method for _, method in own}), own)
            for pool, own in by_pool.items()
        }

    def appendix_pools(self) -> dict[str, Job]:
        """By corpus."""
        corpora = dict.fromkeys(benchmark.corpus for benchmark, _ in self._in_appendix)
        return {name: self._reading(name, self.methods, self._in_appendix) for name in corpora}

    def overlap(self) -> Job:
        corpora = self._settings.active_corpora()
        roles = {name: self._roles["corpora"].get(name, name) for name in corpora}
        return {"corpora": {roles[n]: c.label for n, c in corpora.items() if c.benchmark_tasks()}}

    def pooling(self) -> Job:
        suite, roles = self._suite, self._roles
        spaces = {roles["spaces"].get(s): suite.spaces[s] for s, _ in self._retrieval.poolings()}
        physics = (suite.corpora[c] for c, role in roles["corpora"].items() if role == "physics")
        return {
            "spaces": {role: label for role, label in spaces.items() if role in BASE_MODELS},
            "corpus": next(physics, "Physics"),
        }

    def decodes(self) -> dict[tuple[str, str], Job]:
        """By the experiment and the name of each table of scores."""
        labeling, whole = self._labeling, self._labeling.context()
        concerned = {
            "overlap": list(whole.methods),
            "round_robin": whole.judged(whole.methods),
            "similarity": [],
            **{name: [labeling.main or ""] for name in ("incoherent", "length")},
        }
        running = {
            f"labeling/{name}": own for name, own in concerned.items() if labeling.runs(name)
        }
        # The archive lacks these, and the claims that ask for them are told so.
        actpatch = ActPatchJobs(self._settings)
        running |= {scores: [] for scores in [*actpatch.scores(), *actpatch.nulls()]}
        return {
            (experiment, name): {
                "context": replace(whole, methods=self._labels(methods), descriptions={}),
                "roles": self._roles["methods"],
            }
            for scores, methods in running.items()
            for experiment, _, name in [scores.partition("/")]
        }

    def walk(self) -> Job:
        return self._of_methods(WalkJobs(self._settings, self._labeling.main).builders)

    def mixing(self) -> Job:
        return self._of_methods(MixingJobs(self._settings).methods)

    def paraphrased_points(self) -> Job:
        return self._of_methods(PointJobs(self._settings).methods)

    def paraphrased_curves(self) -> Job:
        count = self._settings.prompts.curve_pairs
        return self._of_methods(CurveJobs(self._settings).methods) | {"count": count}

    def _scores(self, tables: Iterable[str]) -> _Scores:
        suite, found = self._suite, []
        for table in sorted(tables):
            (benchmarks, methods), read = suite.grids()[table], self._retrieval.scores_for(table)
            wanted = ((b, suite.scored_as(b, method)) for b in benchmarks for method in methods)
            found += [(b, method) for b, method in wanted if (b.corpus, method) in read]
        return list(dict.fromkeys(found))

    def _pool_of(self, score: tuple[Benchmark, Method]) -> tuple[str, str]:
        benchmark, method = score
        return benchmark.corpus, BASE_MODELS.get(
            self._roles["spaces"].get(method.space, ""), "qwen"
        )

    def _reading(self, corpus: str, methods: list[Method], scores: _Scores) -> Job:
        suite, own = self._suite, [(b, method) for b, method in scores if b.corpus == corpus]
        reading = {
            "role": self._roles["corpora"].get(corpus, ""),
            "wanted": [(method, [b for b, m in own if m == method]) for method in methods],
            "roles": self._roles["spaces"],
            "labels": suite.spaces,
            "scoring": self._retrieval.scoring(),
            "other_years": [
                *["early"] * (suite.retrain_before != _EARLY_YEAR),
                *["by_year"] * (suite.topic_split_year != _SPLIT_YEAR),
            ],
        }
        return {"reading": reading}

    def _of_methods(self, methods: Iterable[str]) -> Job:
        return {"labels": self._labels(list(methods)), "roles": self._roles["methods"]}

    def _labels(self, methods: list[str]) -> dict[str, str]:
        return {name: self._settings.methods[name].label for name in methods}
