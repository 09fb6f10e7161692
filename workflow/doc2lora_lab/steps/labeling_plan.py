"""The labeling jobs that a config asks for, and for each that cannot run the reason."""

from typing import Any

from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.experiments.requests import Usage
from doc2lora_lab.resources import PACKAGE
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.steps.benchmark_plan import BenchmarkPlan, Job

_WALK_DOCUMENTS = PACKAGE / "experiments/labeling/walk_documents.csv"
SKIPPED = "skipped in the config"
_OF_MAIN = frozenset(["incoherent", "length"])
"""The scores that concern the method under study alone."""
_JUDGED = frozenset(["round_robin", "incoherent"])

SCORES_BY_TABLE = {
    "table3": ["overlap"],
    "table4": ["overlap", "round_robin"],
    "table5": ["incoherent"],
    "table12": ["overlap"],
    "node_overlap": ["overlap"],
    "overlap_variants": ["overlap"],
    "overlap_differences": ["overlap"],
    "shuffled_labels": ["similarity"],
    "head_to_head": ["round_robin"],
    "win_rates_by_judge": ["round_robin"],
    "against_reference": ["round_robin"],
    "judge_checks": ["round_robin"],
    "centroid_length": ["length"],
}


class LabelingPlan:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._own = settings, settings.labeling
        self._has_vectors = BenchmarkPlan(settings).has_vectors
        self.corpus = self._own.corpus or next(iter(settings.corpora))
        self.hierarchy = self._own.nodes()
        field = settings.methods if self._own.methods is None else self._own.methods
        self._listed = list(dict.fromkeys([*field, *self._own.unjudged]))
        self.main = self._listed[0] if self._listed else None
        """The method under study, whether or not it runs."""
        self.main_space = settings.space_of(self.main) if self.main else None
        self.usages = {name: self.usage(name) for name in self._listed if not self.obstacle(name)}

    def usage(self, method: str) -> Usage:
        own, cleanup = self._own, self._settings.methods[method].cleanup or "label"
        asked: dict[str, Any] = {"prompt": own.prompt, "max_new_tokens": own.max_new_tokens}
        return self._settings.usage(method, "labeling", self.corpus, cleanup=cleanup, **asked)

    def obstacle(self, method: str) -> str | None:
        """Why a method cannot label the nodes."""
        settings, usage = self._settings, self.usage(method)
        if not self.hierarchy.nodes:
            return "labeling.hierarchy is not set"
        if method not in settings.active_methods():
            return SKIPPED
        if usage.looks_up:
            return None
        if self.corpus in settings.skip:
            return f"its corpus is {SKIPPED}"
        if usage.pick == "central" and not self._has_reference_vectors():
            return "it reads central members, and `reference_space` is not set or is skipped"
        return None

    def clusters(self) -> Job:
        """The settings that `open_clusters` takes."""
        return {"hierarchy": self.hierarchy, "members": self._own.members}

    def reads_corpus(self) -> bool:
        return any(not usage.looks_up for usage in self.usages.values())

    def picks_central(self) -> bool:
        return any(u.pick == "central" and not u.looks_up for u in self.usages.values())

    def runs(self, scores: str) -> bool:
        return bool(self.usages) and not self._lacks(scores)

    def scorings(self) -> dict[str, tuple[str, Job]]:
        """The step and settings behind each table of per-unit scores."""
        space = self._settings.spaces.get(self.main_space or "")
        jobs: dict[str, Job] = {
            "overlap": {"study": self.study()},
            "similarity": {"study": self.study()},
            "round_robin": {},
            "incoherent": {},
            "length": {
                "main": self.main,
                "sample": self._own.length_sample,
                "averages_layers": bool(space and space.averages_layers),
                **self.clusters(),
            },
        }
        return {
            name: (f"labeling_scores.score_{name}", job)
            if self.runs(name)
            else ("labeling_scores.score_nothing", {"name": name})
            for name, job in jobs.items()
        }

    def study(self, *scores: str) -> Study:
        """For a table that reads these scores, and so must say if they are absent."""
        settings = self._settings
        concerned = self._listed[:1] if _OF_MAIN.intersection(scores) else self._listed
        gaps = {settings.methods[name].label: self.obstacle(name) for name in concerned}
        absent = [
            *reasons(gaps, "labeling.methods names no method"),
            *(filter(None, map(self._lacks, scores)) if self.usages else []),
            *(
                skipped_judges(settings)
                if any(map(self.runs, _JUDGED.intersection(scores)))
                else []
            ),
        ]
        return Study(
            hierarchy=self.hierarchy,
            methods={name: usage.label for name, usage in self.usages.items()},
            descriptions=self._descriptions(),
            unjudged=tuple(self._own.unjudged),
            references=self._own.references,
            corpus=settings.corpora[self.corpus].label if self.reads_corpus() else "",
            protocol=settings.protocol,
            not_run=tuple(absent),
            resamples=settings.bootstrap.resamples,
            seed=settings.bootstrap.seed,
        )

    def _descriptions(self) -> dict[str, dict[str, str]]:
        """The rows of Table 3."""
        sample, rows = self._own.members.sample, {}
        for name, usage in self.usages.items():
            method, space = self._settings.methods[name], self._settings.space_of(name)
            chosen = "most central" if usage.pick == "central" else "at random"
            most = min(usage.members or sample, sample)
            given = f"up to {most:,}, {chosen}" if most > 1 else f"1, {chosen}"
            output = self._settings.spaces[space].native_output if space else method.native_output
            rows[name] = {
                "Operates on": method.operates_on,
                "Documents per node": "unknown" if usage.looks_up else given,
                "Native output": output,
            }
        return rows

    def _has_reference_vectors(self) -> bool:
        return self._has_vectors(self._settings.reference_space or "", self.corpus)

    def _lacks(self, scores: str) -> str | None:
        """What these scores need besides labels, if it is absent."""
        settings = self._settings
        if scores in _OF_MAIN and not (self.main in self.usages and self.main_space):
            return "this needs the first of labeling.methods to run, and to be built on a space"
        if scores == "incoherent" and not self._own.control.draws:
            return "labeling.control.draws is 0"
        if scores in _JUDGED and not settings.active_judges():
            return "the judging (`judges` is empty or skipped)"
        if scores == "round_robin" and len(set(self.usages) - set(self._own.unjudged)) < 2:
            return "the round robin (it needs two methods)"
        if scores == "similarity" and settings.scorer not in settings.active_spaces():
            return "`scorer` is not set or is skipped"
        return None


class WalkPlan:
    def __init__(self, settings: Settings, main: str | None) -> None:
        own, gaps = settings.walk, dict[str, str | None]()
        chosen = [main] if own.methods is None else own.methods
        self.documents = own.documents or _WALK_DOCUMENTS
        self.usages: dict[str, Usage] = {}
        for name in dict.fromkeys(filter(None, [*chosen, own.table])):
            method = settings.methods[name]
            if name not in settings.active_methods():
                gaps[method.label] = SKIPPED
            elif not settings.space_of(name):
                gaps[method.label] = "it is not built on a space"
            else:
                gaps[method.label] = None
                self.usages[name] = settings.usage(
                    name,
                    "walk",
                    prompt=own.prompt,
                    max_new_tokens=own.max_new_tokens,
                    norm="none",
                    cleanup=method.cleanup or "topic",
                )
        origin = own.documents.name if own.documents else "model-written, and not the paper's"
        self.summaries: Job = {
            "table_method": own.table,
            "figure_method": next(iter(chosen), None),
            "notes": [f"Documents of the walk: {origin}."],
            "not_run": reasons(gaps, "walk.methods names no method"),
        }


def skipped_judges(settings: Settings) -> list[str]:
    labels = [judge.label for name, judge in settings.judges.items() if name in settings.skip]
    return [f"judging by {', '.join(labels)} ({SKIPPED})"] if labels else []


def reasons(gaps: dict[str, str | None], if_none_listed: str) -> list[str]:
    """Each reason once, after the labels that it concerns."""
    by_reason: dict[str, list[str]] = {}
    for label, reason in gaps.items():
        if reason:
            by_reason.setdefault(reason, []).append(label)
    lines = [f"{', '.join(labels)} ({reason})" for reason, labels in by_reason.items()]
    return lines if gaps else [if_none_listed]
