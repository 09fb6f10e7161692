"""`python -m bench [ROW...]`: prints a Markdown table of the rows' times and memory."""

import argparse
import pkgutil
import sys
import tempfile
from pathlib import Path

from bench.comparison import Comparison, DisagreementError, in_fresh_process

ROWS = {
    "decode": "bench.decode:Decode",
    "d2l": "bench.d2l:Embedding",
    "encoder": "bench.encoder:TextEncoding",
    "transform": "bench.transform:TransformStep",
    "auc": "bench.auc:BootstrapAuc",
    "knn": "bench.knn:TopicKnn",
    "knn_wide": "bench.knn:WideTopicKnn",
    "disambiguation": "bench.disambiguation:Disambiguation",
    "openalex": "bench.openalex:Ingestion",
    "audit": "bench.audit:Audit",
}
HEADER = (
    "| Work | Baseline | Ours, s | Baseline, s | Ratio | Target | Ours, MB | Baseline, MB |\n"
    "|---|---|--:|--:|--:|---|--:|--:|"
)


def compare(row: Comparison) -> tuple[str, str]:
    """The table's line and its footnote."""
    in_fresh_process(row.prepare)
    ours, baseline = (in_fresh_process(row.measure, side) for side in ("ours", "baseline"))
    notes = [row.agreement(ours.output, baseline.output), *row.remarks(ours, baseline)]
    ratio = baseline.seconds / ours.seconds
    target = row.gpu_target if row.uses_gpu and row.device != "cpu" else row.target
    verdict = ""
    if target and not row.quick:
        verdict = f"{target:g}×, {'met' if ratio >= target else 'missed'}"
    cells = [
        *(row.work, row.against),
        *(f"{side.seconds:.4g}" for side in (ours, baseline)),
        *(f"{ratio:.2f}×", verdict),
        *(f"{side.memory / 1e6:,.0f}" for side in (ours, baseline)),
    ]
    return f"| {' | '.join(cells)} |", " ".join(notes)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--device", default="cpu", help="cuda runs the models at Qwen3-4B's size")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is called {', '.join(sorted(unknown))}")

    if options.quick:
        print("Tiny inputs, not the sizes that the rows name: these times mean nothing.\n")
    print(HEADER, flush=True)
    footnotes, agreed = [], True
    for name in options.rows or ROWS:
        with tempfile.TemporaryDirectory(prefix="doc2lora-bench-") as folder:
            row = pkgutil.resolve_name(ROWS[name])(Path(folder), options.device, options.quick)
            try:
                line, footnote = compare(row)
                print(line, flush=True)
            except DisagreementError as error:
                footnote, agreed = f"The outputs differ: {error}", False
        footnotes.append(f"- `{name}`: {footnote}")
    print("", *footnotes, sep="\n")
    sys.exit(0 if agreed else 1)


if __name__ == "__main__":
    main()
