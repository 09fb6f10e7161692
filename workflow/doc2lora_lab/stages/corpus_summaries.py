"""The tables about the corpora themselves, and the credit that their licences ask for."""

from pathlib import Path

from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.rendering.escaping import markdown
from doc2lora_lab.stats.summary import Cell, Summary
from doc2lora_lab.store.files import write_text

_COUNTS = {
    "papers": "Papers",
    "eligible": "Embedded",
    "with_abstract": "With abstract",
    "authors": "Authors",
    "citations": "Citations",
    "signatures": "Signatures",
}


def describe(
    labels: list[str],
    published: list[dict[str, int]],
    skipped: list[str],
    corpora: list[Path],
    counts: Path,
    funnels: Path,
    attribution: Path,
) -> None:
    manifests = {label: Corpus(path).manifest for label, path in zip(labels, corpora, strict=True)}
    not_run = [f"{label} (skipped in the config)" for label in skipped]
    count_cells, funnel_cells = [], []
    for (label, manifest), in_paper in zip(manifests.items(), published, strict=True):
        count_cells += _count_cells(label, manifest["counts"])
        count_cells += _count_cells(f"{label}, in the paper", in_paper)
        for stage in manifest["funnel"]:
            row = f"{label}: {stage['stage']}"
            dropped = "; ".join(f"{n:,} {reason}" for reason, n in stage["dropped"].items())
            funnel_cells += [
                Cell.count(row, "Read", stage["read"]),
                Cell.count(row, "Kept", stage["kept"]),
                Cell(row, "Dropped", text=dropped),
            ]
    caption = "What each corpus holds."
    Summary("Corpora", caption, count_cells, "Corpus", labels, not_run=not_run).write(counts)
    caption = "Records read, kept and dropped. Each corpus's rejected.parquet locates bad ones."
    Summary("Funnels", caption, funnel_cells, "Stage", labels, not_run=not_run).write(funnels)
    write_text(attribution, "\n".join(map(credit_of, manifests, manifests.values())))


def credit(label: str, manifest: Path, attribution: Path) -> None:
    write_text(attribution, credit_of(label, Corpus(manifest).manifest))


def credit_of(label: str, manifest: dict) -> str:
    given = manifest["attribution"].strip()
    return f"# {markdown(label)}\n\n{given or 'No attribution was given.'}\n"


def _count_cells(row: str, counts: dict) -> list[Cell]:
    cells = [
        Cell.count(row, column, counts[key]) for key, column in _COUNTS.items() if counts.get(key)
    ]
    if counts.get("first_year"):
        cells.append(
            Cell(row, "Years", text=f"{counts['first_year']}–{counts.get('last_year', '')}")
        )
    if topics := counts.get("topics"):
        classes = "; ".join(f"{scheme} {count:,}" for scheme, count in topics.items())
        cells.append(Cell(row, "Classes", text=classes))
    return cells
