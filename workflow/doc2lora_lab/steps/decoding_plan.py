"""The jobs of the experiments between papers, and for each that cannot run the reason."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from doc2lora_lab.experiments.labeling.nodes import Hierarchy
from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.experiments.requests import Usage
from doc2lora_lab.resources import PACKAGE
from doc2lora_lab.settings.method_base import Experiment
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.settings.spaces import ActPatchSpace
from doc2lora_lab.steps.benchmark_plan import BenchmarkPlan, Job
from doc2lora_lab.steps.labeling_plan import SKIPPED, LabelingPlan, reasons, skipped_judges

_RECIPES = [PACKAGE / f"experiments/mixing/{name}.txt" for name in ("cacio_e_pepe", "kake_udon")]
# A method's own settings are meant for the members and labels of clusters.
_WHOLE = {"abstract_chars": None, "one_line": False, "cleanup": "none", "max_chars": None}
_DISTANT = (
    "Pairs are selected for distance (mixing.pairs.selection), which makes their sources easier "
    "to tell apart than those of random pairs, and raises γ."
)

SCORES_BY_TABLE = {
    "table1": ["mixing/curves"],
    "mixing_curves": ["mixing/curves"],
    "mixing_slopes": ["mixing/curves"],
    "table6": ["prompts/prompt_points"],
    "prompt_wording": ["prompts/prompt_points"],
    "paraphrase_curves": ["paraphrases/curves"],
    "paraphrase_slopes": ["paraphrases/curves"],
    "paraphrase_similarity": ["paraphrases/curve_points", "paraphrases/curves"],
    "actpatch": [
        *("actpatch/identified", "actpatch/midpoints"),
        *("actpatch_nodes/overlap", "actpatch_verdicts/decisions"),
    ],
    "actpatch_sweep": ["actpatch/swept"],
    "recipes": ["recipes/recipes"],
}
"""Each is `experiment/kind`."""


class DecodingPlan:
    def __init__(self, settings: Settings, labeling: LabelingPlan) -> None:
        self._settings, self._labeling = settings, labeling
        mixing, prompts, actpatch = settings.mixing, settings.prompts, settings.actpatch
        self.corpus = mixing.corpus or labeling.corpus
        self.selects_by = settings.reference_space if mixing.pairs.selection == "distant" else None
        self.recipes = list(settings.recipes.documents or _RECIPES)
        compared = [actpatch.method, actpatch.baseline] if actpatch.baseline else []
        self._named: dict[str, tuple[str, Iterable[str | None]]] = {
            "mixing": ("mixing.methods", [*mixing.methods, *mixing.unplotted]),
            "paraphrases": ("prompts.curve_methods", prompts.curve_methods),
            "prompts": ("prompts.method", [prompts.method]),
            **dict.fromkeys(
                ["actpatch", "actpatch_nodes", "actpatch_verdicts"],
                ("actpatch.baseline", compared),
            ),
            "recipes": ("recipes.method", [settings.recipes.method]),
        }

    def methods(self, experiment: str) -> list[str]:
        """Those that run in it. With none, it does not run."""
        return [name for name in self._listed(experiment) if not self._obstacle(experiment, name)]

    def pairs_obstacle(self) -> str | None:
        if self.corpus in self._settings.skip:
            return f"its corpus is {SKIPPED}"
        has_vectors = BenchmarkPlan(self._settings).has_vectors(self.selects_by or "", self.corpus)
        if self._settings.mixing.pairs.selection == "distant" and not has_vectors:
            return "pairs are selected for distance, and reference_space is not set or is skipped"
        return None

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

    def curves(self, experiment: str) -> Job:
        own = self._settings.mixing
        usages = [
            self._blender(name, "mixing", own.prompt, own.max_new_tokens, template=own.template)
            for name in self.methods(experiment)
        ]
        return {"usages": usages, "weights": own.weights, "template": own.template}

    def labeler(self) -> Usage | None:
        """How the method of Table 6 labels nodes, if it can."""
        (method,) = self.methods("prompts")
        return None if self._labeling.obstacle(method) else self._labeling.usage(method)

    def prompts(self) -> Job:
        own, (method,) = self._settings.prompts, self.methods("prompts")
        budget = own.midpoints.max_new_tokens
        return {
            "settings": own,
            "labeler": self.labeler(),
            "blender": self._blender(method, "midpoints", "", budget, norm="none"),
            "seed": self._settings.mixing.seed,
            **self._labeling.clusters(),
        }

    def actpatch(self) -> Job:
        settings, own, mixing = self._settings, self._settings.actpatch, self._settings.mixing
        subfields = own.identification.subfields or mixing.pairs
        blenders = [
            self._blender(
                name, "actpatch", own.prompt, own.max_new_tokens, template=mixing.template
            )
            for name in self.methods("actpatch")
        ]
        return {
            "settings": own,
            "usages": [replace(usage, norm="none") for usage in blenders],
            "blenders": blenders,
            "own_variant": self._patched().model_dump(
                include={"layer", "slots", "pooling", "style"}
            ),
            "scheme": subfields.scheme or settings.corpora[self.corpus].topics,
            "prefix": subfields.prefix,
            "template": mixing.template,
            "seed": mixing.seed,
        }

    def actpatch_nodes(self) -> Job:
        own = self._settings.actpatch
        asked: Job = {"prompt": own.node_prompt, "max_new_tokens": own.node_max_new_tokens}
        labelers = map(self._labeling.usage, self.methods("actpatch_nodes"))
        question = {} if self._patched().style == "question" else {"style": "question"}
        return {
            "usages": [replace(usage, **asked) for usage in labelers],
            "options": {own.baseline: question},
            **self._labeling.clusters(),
        }

    def recipe_requests(self) -> Job:
        own, (method,) = self._settings.recipes, self.methods("recipes")
        asked = {
            "Recipe": (own.prompt, own.max_new_tokens),
            own.question: (own.question, own.question_max_new_tokens),
        }
        return {
            "usages": {
                heading: self._blender(method, "recipes", *question, template="{title}")
                for heading, question in asked.items()
            },
            "weights": own.weights,
            "origin": "" if own.documents else ", both model-written and not the paper's",
        }

    def scores_for(self, table: str) -> list[str]:
        return [scores for scores in SCORES_BY_TABLE[table] if self.methods(scores.split("/")[0])]

    def summaries(self) -> dict[str, Job]:
        settings = self._settings
        return {
            table: {
                "study": self.study(table),
                "reads": [each.split("/")[1] for each in scores],
                "pair_resamples": settings.mixing.resamples or settings.bootstrap.resamples,
            }
            for table, scores in SCORES_BY_TABLE.items()
        }

    def study(self, table: str) -> Study:
        settings = self._settings
        experiments = list(dict.fromkeys(each.split("/")[0] for each in SCORES_BY_TABLE[table]))
        first, shown = experiments[0], [m for each in experiments for m in self.methods(each)]
        if table == "table1":
            shown = [method for method in shown if method in settings.mixing.methods]
        corpora = [] if first == "recipes" else [self.corpus]
        on_nodes = "actpatch_nodes" in experiments and self.methods("actpatch_nodes")
        if on_nodes or (first == "prompts" and shown and self.labeler()):
            corpora.append(self._labeling.corpus)
        by_pair = settings.mixing.resamples if first in ("mixing", "paraphrases") else None
        on_pairs = any(each.endswith(("/curves", "/midpoints")) for each in SCORES_BY_TABLE[table])
        distant = on_pairs and table != "table1" and self.selects_by and not self.pairs_obstacle()
        return Study(
            hierarchy=self._labeling.hierarchy if on_nodes else Hierarchy(),
            methods={name: settings.methods[name].label for name in shown},
            references=settings.labeling.references,
            corpus="; ".join(dict.fromkeys(settings.corpora[name].label for name in corpora)),
            protocol=settings.protocol,
            notes=(_DISTANT,) if distant else (),
            not_run=tuple(self._gaps(experiments)),
            resamples=by_pair or settings.bootstrap.resamples,
            seed=settings.bootstrap.seed,
        )

    def _gaps(self, experiments: list[str]) -> Iterable[str]:
        first = experiments[0]
        labels = {name: self._settings.methods[name].label for name in self._listed(first)}
        gaps = {label: self._obstacle(first, name) for name, label in labels.items()}
        yield from reasons(gaps, f"{self._named[first][0]} names no method")
        for name in self.methods(first):
            if "actpatch_nodes" in experiments or first == "prompts":
                if reason := self._labeling.obstacle(name):
                    yield f"node labels ({reason})"
                elif first != "prompts" and (reason := self._obstacle(experiments[-1], name)):
                    yield f"the judges' comparison ({reason})"
            if "actpatch_nodes" in experiments and (reason := self.pairs_obstacle()):
                yield f"γ ({reason})"
        if "actpatch_verdicts" in experiments and self.methods("actpatch_verdicts"):
            yield from skipped_judges(self._settings)

    def _listed(self, experiment: str) -> list[str]:
        return list(dict.fromkeys(filter(None, self._named[experiment][1])))

    def _obstacle(self, experiment: str, method: str) -> str | None:
        settings = self._settings
        if method not in settings.active_methods():
            return SKIPPED
        if experiment == "recipes":
            return None
        if experiment == "actpatch_nodes":
            return self._labeling.obstacle(method)
        if experiment == "actpatch_verdicts":
            if len(self.methods("actpatch_nodes")) < 2:
                return "it needs the node labels of two methods"
            return (
                None if settings.active_judges() else "no judge is configured, or all are skipped"
            )
        if self.corpus in settings.skip:
            return f"its corpus is {SKIPPED}"
        if settings.scorer not in settings.active_spaces():
            return "scorer is not set or is skipped"
        return self.pairs_obstacle() if experiment in ("mixing", "paraphrases") else None

    def _blender(
        self, method: str, experiment: Experiment, prompt: str, budget: int, **fixed: Any
    ) -> Usage:
        settings = self._settings
        space = settings.spaces.get(settings.space_of(method) or "")
        unit_rows = settings.mixing.renormalize and space and space.has_rank_rows
        asked = {
            "prompt": prompt,
            "max_new_tokens": budget,
            "norm": "rows" if unit_rows else "none",
        }
        return settings.usage(method, experiment, self.corpus, **_WHOLE | asked | fixed)

    def _patched(self) -> ActPatchSpace:
        settings = self._settings
        space = settings.spaces[settings.space_of(settings.actpatch.baseline or "") or ""]
        assert isinstance(space, ActPatchSpace)
        return space
