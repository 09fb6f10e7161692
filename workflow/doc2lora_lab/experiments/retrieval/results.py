"""The estimates of all methods, and for each that is absent the reason."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from doc2lora_lab.experiments.retrieval.scoring import POOLED
from doc2lora_lab.experiments.retrieval.suite import CONTROLS, Benchmark, Method, Suite
from doc2lora_lab.stats.bootstrap import Estimate
from doc2lora_lab.stats.summary import Cell, Summary
from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.files import write_json

FORMAT = 1
ESTIMATES = "estimates.json"

_CLUSTERED = "Errors resample authors, name blocks or test papers."
_PRINTED = (
    "Errors are the paper's, which take each query, pair and signature for independent. The table "
    "“error_bars” has clustered ones beside them."
)
_EARLIER = "An earlier release drew these errors from single units, so some are far too narrow."


def write_estimates(
    folder: Path,
    method: Method,
    model: str,
    estimates: Mapping[Benchmark, Mapping[str, Estimate] | str],
    notes: Mapping[Benchmark, Sequence[str]],
) -> None:
    """`estimates` gives each benchmark's windows, or the reason why it was not run."""

    def windows(found: Mapping[str, Estimate]) -> dict[str, Any]:
        return {window: _plain(estimate) for window, estimate in found.items()}

    entries = [
        {"benchmark": benchmark, "notes": notes.get(benchmark, [])}
        | ({"not_run": found} if isinstance(found, str) else {"windows": windows(found)})
        for benchmark, found in estimates.items()
    ]
    record = {"format": FORMAT, "method": method, "model": model, "benchmarks": entries}
    write_json(folder / ESTIMATES, record)


class Results:
    def __init__(
        self,
        suite: Suite,
        benchmarks: Sequence[Benchmark],
        methods: Sequence[Method],
        folders: Iterable[Path],
        centred: bool = False,
        as_printed: bool = False,
    ) -> None:
        """A folder may hold those of further methods. With `centred`, a value is the mean of the
        replicates. With `as_printed`, an error is the paper's where that was drawn."""
        self.suite, self.benchmarks, self.methods = suite, benchmarks, methods
        self._centred, self._as_printed = centred, as_printed
        self._entries: dict[tuple[Benchmark, Method], dict[str, Any]] = {}
        self._models: list[str] = []
        shown = {suite.scored_as(b, method).space for b in benchmarks for method in methods}
        files = (sorted(folder.rglob(ESTIMATES)) or [folder / ESTIMATES] for folder in folders)
        for file in itertools.chain.from_iterable(files):
            record = read_versioned(file, FORMAT)
            if record["model"] and Method(*record["method"]).space in shown:
                self._models.append(record["model"])
            for entry in record["benchmarks"]:
                self._entries[Benchmark(*entry["benchmark"]), Method(*record["method"])] = entry

    def windows(self, benchmark: Benchmark) -> list[str]:
        """The anchor years that were scored, then `POOLED`."""
        names = {w for m in self.methods for w in self._entry(benchmark, m).get("windows", {})}
        return sorted(names)

    def get(self, benchmark: Benchmark, method: Method, window: str = POOLED) -> Estimate | None:
        stored = self._entry(benchmark, method).get("windows", {}).get(window)
        if stored is None:
            return None
        estimate = _read(stored) if self._as_printed else _read(stored).honest
        centre = np.nanmean(estimate.replicates) if self._centred else estimate.value
        return replace(estimate, value=float(centre))

    def why_not(self, benchmark: Benchmark, method: Method) -> str:
        """Why the method has no score on the benchmark. Empty if it has one."""
        return self._entry(benchmark, method).get("not_run", "")

    def errors(self) -> list[str]:
        """What must be said of the errors: what they resample, and over how many seeds."""
        found = [w for entry in self._entries.values() for w in entry.get("windows", {}).values()]
        if any("draws" not in window for window in found):
            return [_EARLIER]
        is_printed = self._as_printed and any(window["clustered"] for window in found)
        seeds = max((len(window["by_seed"]) for window in found), default=0)
        over_seeds = f"Scores are means over {seeds} seeds, whose spread the errors take in."
        return [_PRINTED if is_printed else _CLUSTERED, *[over_seeds] * bool(seeds)] * bool(found)

    def twin_of_early(self, space: str) -> Method:
        """The g_θ that differs from the early one only in its citations."""
        retrained = Method(space, "retrained")
        is_known = any(method == retrained for _, method in self._entries)
        return retrained if is_known else Method(space, "adapted")

    def pairs(self, first: Method, second: Method) -> dict[Benchmark, tuple[Estimate, Estimate]]:
        """Both methods' estimates, on the benchmarks that have both."""
        found = {b: (self.get(b, first), self.get(b, second)) for b in self.benchmarks}
        return {b: (one, other) for b, (one, other) in found.items() if one and other}

    def summary(
        self, title: str, caption: str, cells: list[Cell], row_header: str, *notes: str
    ) -> Summary:
        """A summary that names these results' corpora and models, and all that they lack."""
        suite = self.suite
        corpora = [suite.corpora[b.corpus] for b in self.benchmarks if b.corpus not in suite.skip]
        replaced = [
            f"On disambiguation, {suite.spaces[space]} stands for {suite.spaces[other]}."
            for space, other in suite.replace.items()
            if any(b.task == "disambiguation" for b in self.benchmarks)
            and any(method.space == space for method in self.methods)
        ]
        supplied = [
            f"The g_θ of {suite.spaces[space]} is the authors', from their archive."
            for space in suite.supplied_transforms
            if Method(space, "adapted") in self.methods
        ]
        remarks = [
            *filter(None, notes),
            *self.errors(),
            *replaced,
            *supplied,
            f"Protocol: {suite.protocol}.",
        ]
        return Summary(
            title, caption, cells, row_header, corpora, self._models, remarks, self._not_run()
        )

    def _entry(self, benchmark: Benchmark, method: Method) -> dict[str, Any]:
        suite, method = self.suite, self.suite.scored_as(benchmark, method)
        if benchmark.corpus in suite.skip or method.space in suite.skip:
            return {"not_run": "skipped in the config"}
        needed = [benchmark.corpus, *[suite.training_corpus] * (method.variant != "raw")]
        lacking = " or ".join(dict.fromkeys(suite.corpora[corpus] for corpus in needed))
        is_trained = method.variant != "raw" and (benchmark, method) not in self._entries
        if suite.training_corpus in suite.skip and is_trained:
            return {"not_run": "the corpus that trains g_θ is skipped in the config"}
        return self._entries.get((benchmark, method), {"not_run": f"no vectors for {lacking}"})

    def _not_run(self) -> list[str]:
        """Each gap once: a whole row, a whole column, or else its cell."""
        suite = self.suite
        methods = [method for method in self.methods if method not in CONTROLS]
        gaps = {b: {m: self._entry(b, m).get("not_run") for m in methods} for b in self.benchmarks}
        rows = {b for b in gaps if len(set(gaps[b].values())) == 1 and all(gaps[b].values())}
        lines = [f"{suite.row(b)} ({gaps[b][methods[0]]})" for b in gaps if b in rows]
        for method in methods:
            reasons = {b: gaps[b][method] for b in gaps if b not in rows}
            whole = len(set(reasons.values())) == 1
            lines += [
                f"{suite.column(method)}{'' if whole else f' on {suite.row(b)}'} ({reason})"
                for b, reason in reasons.items()
                if reason
            ]
        lines += [
            f"{suite.row(b)} {note}"
            for b in self.benchmarks
            for method in self.methods
            for note in self._entry(b, method).get("notes", [])
        ]
        return list(dict.fromkeys(lines))


def _plain(estimate: Estimate) -> dict[str, Any]:
    return vars(estimate) | {
        "replicates": [None if np.isnan(r) else r for r in estimate.replicates.tolist()],
        "clustered": estimate.clustered and _plain(estimate.clustered),
    }


def _read(stored: Mapping[str, Any]) -> Estimate:
    return Estimate(
        stored["value"],
        np.array(stored["replicates"], dtype=float),
        stored["units"],
        stored.get("draws", ""),
        tuple(stored.get("by_seed", ())),
        _read(stored["clustered"]) if stored.get("clustered") else None,
    )
