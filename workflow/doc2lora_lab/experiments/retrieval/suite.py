"""Which methods meet on which benchmarks."""

from dataclasses import dataclass
from typing import NamedTuple

from doc2lora_lab.experiments.retrieval.tasks import TASKS
from doc2lora_lab.stats.summary import CHANCE_LABEL, NO_TEXT_LABEL

_SUFFIXES = {"raw": "", "adapted": " + g_θ", "early": " + early g_θ"}
_SUFFIXES["retrained"] = " + retrained g_θ"


class Benchmark(NamedTuple):
    task: str
    corpus: str
    view: str = "all"
    """`all`; `unseen`, without g_θ's training papers; or `by_year`, the topics split in time."""


class Method(NamedTuple):
    space: str
    variant: str = "raw"
    """`raw`; `adapted`, through g_θ; or `early`, through a g_θ trained on earlier papers only.
    The authors' archive also has `retrained`, which is their early g_θ's twin on all papers."""


# No space can have these names.
CHANCE = Method("_chance")
NO_TEXT = Method("_no_text")
CONTROLS = {CHANCE: CHANCE_LABEL, NO_TEXT: NO_TEXT_LABEL}


@dataclass(frozen=True)
class Suite:
    protocol: str
    corpora: dict[str, str]
    """Labels by name, of the skipped ones too. Likewise `spaces`."""
    spaces: dict[str, str]
    tasks: dict[str, list[str]]
    skip: list[str]
    main: str
    baselines: list[str]
    rivals: list[str]
    base_models: list[str]
    replace: dict[str, str]
    training_corpus: str
    unseen: bool
    retrain_spaces: list[str]
    retrain_before: int | None
    topic_split_year: int | None
    centre_on_replicates: bool
    held_out: bool = False
    """Whether every view of the training corpus leaves out g_θ's papers."""
    supplied_transforms: tuple[str, ...] = ()
    """The spaces whose g_θ is the authors'."""
    adapted: tuple[str, ...] = ()
    """The baselines that Table 2 also shows through their g_θ."""

    def benchmarks(self, view: str = "all") -> list[Benchmark]:
        """In the order of a table's rows."""
        every = [Benchmark(t, c, view) for t in TASKS for c in self.tasks if t in self.tasks[c]]
        if view == "unseen" and self.held_out:
            return [b for b in self.benchmarks() if b.corpus == self.training_corpus]
        if view == "unseen":
            return [b for b in every if self.unseen and b.corpus == self.training_corpus]
        if view == "by_year":
            return [b for b in every if self.topic_split_year and b.task == "topic"]
        return every

    def field_benchmarks(self) -> list[Benchmark]:
        return [benchmark for benchmark in self.benchmarks() if benchmark.task != "disambiguation"]

    def contenders(self) -> list[Method]:
        """The ranked columns of Table 2."""
        both = both_variants([self.main, *self.baselines])
        return [m for m in both if m.variant == "raw" or m.space in (self.main, *self.adapted)]

    def transformed(self) -> list[str]:
        """The spaces of appendix I."""
        return list(dict.fromkeys([self.main, *self.rivals, *self.baselines]))

    def scored_as(self, benchmark: Benchmark, method: Method) -> Method:
        if benchmark.task != "disambiguation":
            return method
        return method._replace(space=self.replace.get(method.space, method.space))

    def row(self, benchmark: Benchmark) -> str:
        return f"{TASKS[benchmark.task].label}: {self.corpora[benchmark.corpus]}"

    def column(self, method: Method) -> str:
        return CONTROLS.get(method) or self.spaces[method.space] + _SUFFIXES[method.variant]

    def grids(self) -> dict[str, tuple[list[Benchmark], list[Method]]]:
        """The scores that each summary rests on."""
        table2 = [*self.contenders(), *CONTROLS]
        every, transformed = self.benchmarks(), both_variants(self.transformed())
        rivals = [self.main, *self.rivals] if self.rivals else []
        retrained = self.retrain_spaces if self.retrain_before else []
        return {
            "table2": (every, table2),
            "table7": (every, transformed),
            "table8": (every, list(map(Method, self.transformed()))),
            "table9": (self.field_benchmarks(), both_variants([self.main, *self.base_models])),
            "table10": ([b for b in every if b.task == "collaboration"], table2),
            "figure3": (every, transformed),
            "error_bars": (every, self.contenders()),
            "seeds": (every, self.contenders()),
            "gains": (every, transformed),
            "adapted_rivals": (every, [Method(space, "adapted") for space in rivals]),
            "unseen": (self.benchmarks("unseen"), table2),
            "topic_by_year": (self.benchmarks("by_year"), table2),
            "retrained": (
                [b for b in every if b.task == "next_paper"],
                [Method(space, variant) for space in retrained for variant in ("adapted", "early")],
            ),
        }

    def behind(self, summary: str, row: str, column: str) -> list[tuple[Benchmark, Method]]:
        """The scores behind one cell: those that its row and column name, or else all."""
        (benchmarks, methods), names = self.grids()[summary], {row, column}
        if summary in ("table7", "gains", "figure3"):
            named = [m for m in methods if self.spaces[m.space] in names]
        else:
            named = [m for m in methods if self.column(m) in names]
        rows = [b for b in benchmarks if names & {self.row(b), TASKS[b.task].label}]
        # A rank depends on the other columns too.
        shown = methods if row.startswith("Mean rank") or not named else named
        return [(b, self.scored_as(b, m)) for b in rows or benchmarks for m in shown]


def both_variants(spaces: list[str]) -> list[Method]:
    return [Method(space, variant) for space in spaces for variant in ("raw", "adapted")]
