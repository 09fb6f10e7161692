"""The labeling jobs that a config asks for, and for each that cannot run the reason."""

import math
from pathlib import Path

from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.jobs import (
    NO_SCORER,
    SKIPPED,
    no_method,
    reasons,
    skipped_judges,
    table_context,
)
from doc2lora_lab.experiments.shared.nodes.jobs import NodeJobs
from doc2lora_lab.methods.requests import RequestBuilder
from doc2lora_lab.resources import PACKAGE
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.run import Settings

_WALK_DOCUMENTS = PACKAGE / "experiments/labeling/walk_documents.csv"
_OF_MAIN = frozenset(["incoherent", "length"])
"""The scores that concern the method under study alone."""
_JUDGED = frozenset(["round_robin", "incoherent"])
_STEPS = {
    "overlap": "experiments.shared.nodes.scores.score_overlap",
    "round_robin": "experiments.shared.nodes.scores.score_round_robin",
    "similarity": "experiments.shared.nodes.scores.score_similarity",
    "incoherent": "experiments.labeling.scores.score_incoherent",
    "length": "experiments.labeling.scores.score_length",
}
_NO_JUDGE = "the judging (the run has no judge; see `judges`)"
_NOTHING = "experiments.labeling.scores.score_nothing"

PACS = "pacs"
_PACS_QUESTIONS = 2 * 2 * 28 * (math.comb(6, 2) + 1)
"""Both orders, both sets of names, and for each node the pairs of six methods and a control."""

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


class LabelingJobs(NodeJobs):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        field = settings.methods if self._own.methods is None else self._own.methods
        self._listed = list(dict.fromkeys([*field, *self._own.unjudged]))
        self.main = self._listed[0] if self._listed else None
        """The method under study, whether or not it runs."""
        self.main_space = settings.space_of(self.main) if self.main else None
        self.builders = {
            name: self.builder(name) for name in self._listed if not self.obstacle(name)
        }

    def reads_corpus(self) -> bool:
        return any(not builder.looks_up for builder in self.builders.values())

    def runs(self, scores: str) -> bool:
        return bool(self.builders) and not self._lacks(scores)

    def scorings(self) -> dict[str, tuple[str, Job]]:
        """The step and settings behind each table of per-unit scores."""
        space = self._settings.spaces.get(self.main_space or "")
        jobs: dict[str, Job] = {
            "overlap": {"context": self.context()},
            "similarity": {"context": self.context()},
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
            name: (_STEPS[name], job) if self.runs(name) else (_NOTHING, {"name": name})
            for name, job in jobs.items()
        }

    def context(self, *scores: str) -> TableContext:
        """The context of a table that reads these scores. It says why any of them is absent."""
        settings = self._settings
        concerned = self._listed[:1] if _OF_MAIN.intersection(scores) else self._listed
        gaps = {settings.methods[name].label: self.obstacle(name) for name in concerned}
        absent = [
            *reasons(gaps, no_method("labeling.methods")),
            *(filter(None, map(self._lacks, scores)) if self.builders else []),
            *(
                skipped_judges(settings)
                if any(map(self.runs, _JUDGED.intersection(scores)))
                else []
            ),
        ]
        return table_context(
            settings,
            self.builders,
            absent,
            [self.corpus] if self.reads_corpus() else [],
            hierarchy=self.hierarchy,
            descriptions=self._descriptions(),
            unjudged=tuple(self._own.unjudged),
        )

    def _descriptions(self) -> dict[str, dict[str, str]]:
        """The rows of Table 3."""
        sample, rows = self._own.members.sample, {}
        for name, builder in self.builders.items():
            method, space = self._settings.methods[name], self._settings.space_of(name)
            chosen = "most central" if builder.pick == "central" else "at random"
            most = min(builder.members or sample, sample)
            given = f"up to {most:,}, {chosen}" if most > 1 else f"1, {chosen}"
            output = self._settings.spaces[space].native_output if space else method.native_output
            rows[name] = {
                "Operates on": method.operates_on,
                "Documents per node": "unknown" if builder.looks_up else given,
                "Native output": output,
            }
        return rows

    def _lacks(self, scores: str) -> str | None:
        """Why these scores cannot be made although there are labels, or None if they can."""
        settings = self._settings
        if scores in _OF_MAIN and not (self.main in self.builders and self.main_space):
            return "the method under study decodes no vectors here; see `labeling.methods`"
        if scores in _OF_MAIN and self.is_chosen:
            return "this needs all of a node's papers, and the corpus has only the central ones"
        if scores == "incoherent" and not self._own.control.draws:
            return "no incoherent clusters were drawn; see `labeling.control.draws`"
        if scores in _JUDGED and not settings.active_judges():
            return _NO_JUDGE
        if scores == "round_robin" and len(set(self.builders) - set(self._own.unjudged)) < 2:
            return "the round robin (it needs two methods)"
        if scores == "similarity" and settings.scorer not in settings.active_spaces():
            return NO_SCORER
        return None


class WalkJobs:
    def __init__(self, settings: Settings, main: str | None) -> None:
        own, gaps = settings.walk, dict[str, str | None]()
        chosen = [main] if own.methods is None else own.methods
        self.documents = own.documents or _WALK_DOCUMENTS
        self.builders: dict[str, RequestBuilder] = {}
        for name in dict.fromkeys(filter(None, [*chosen, own.table])):
            method = settings.methods[name]
            if name not in settings.active_methods():
                gaps[method.label] = SKIPPED
            elif not settings.space_of(name):
                gaps[method.label] = "it is not built on a space"
            else:
                gaps[method.label] = None
                self.builders[name] = settings.builder(
                    name,
                    "walk",
                    prompt=own.prompt,
                    max_new_tokens=own.max_new_tokens,
                    norm="none",
                    cleanup=method.cleanup or "topic",
                )
        named = {None: "model-written, and not the paper's", "archive": "the authors'"}
        origin = own.documents.name if isinstance(own.documents, Path) else named[own.documents]
        self.summaries: Job = {
            "table_method": own.table,
            "figure_method": next(iter(chosen), None),
            "notes": [f"Documents of the walk: {origin}."],
            "not_run": reasons(gaps, no_method("walk.methods")),
        }


def question_sets(settings: Settings) -> dict[str, int]:
    """Where two methods give the same label, there are fewer questions."""
    jobs, own = LabelingJobs(settings), settings.labeling
    methods = len(set(jobs.builders) - set(own.unjudged))
    pairs = math.comb(methods, 2) + methods + 1 + bool(own.off_topic)
    most = {
        "round_robin": 2 * len(jobs.hierarchy.scored()) * pairs,
        "incoherent": len(jobs.hierarchy.labelled()) * (1 + 2 * own.control.draws)
        + 2 * len(jobs.hierarchy.scored()) * own.control.test_judges,
    }
    asked = {name: questions for name, questions in most.items() if jobs.runs(name)}
    return asked | ({} if pacs_obstacle(settings) else {PACS: _PACS_QUESTIONS})


def pacs_obstacle(settings: Settings) -> str | None:
    """Why the authors' labels do not go before the judges."""
    if not settings.labeling.pacs_round_robin:
        return "the authors' labels were not put to the judges; see `labeling.pacs_round_robin`"
    if settings.archive.scores:
        return "a run from the archive asks no judge"
    return None if settings.active_judges() else _NO_JUDGE
