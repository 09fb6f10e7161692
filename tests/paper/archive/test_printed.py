"""The paper's final tables as the archive holds them, and a run's cells against them."""

import pytest
from support.made_tables import reference_files
from support.paper_setup import faithful, setup_of

from doc2lora_lab.cli import outcome
from doc2lora_lab.paper import comparison, reproduction, values
from doc2lora_lab.paper.archive import printed
from doc2lora_lab.paper.archive.files import write_index
from doc2lora_lab.paper.jobs import PRINTED_TABLES
from doc2lora_lab.paper.setup import in_the_paper
from doc2lora_lab.stats.summary import Cell, Summary
from doc2lora_lab.store.files import sha256_of

SETUP = setup_of()
# In the layouts of the authors' scripts, with numbers of our own.
TABLE7 = r"""\begin{tabular}{lrrrr}
\toprule
space & mean $\Delta$ & range & better & worse \\
\midrule
\doctolora (Qwen3-4B) & +.061 & [-.004, +.130] & 11/14 & 0/14 \\
\texttt{SPECTER2} / \texttt{SPECTER} & -.007 & [-.020, +.001] & 1/14 & 5/14 \\
\bottomrule
\end{tabular}"""
TABLE10 = r"""\begin{tabular}{lrrrrr}
\toprule
method & \multicolumn{3}{c}{Physics} & \multicolumn{2}{c}{Economics} \\
\cmidrule(lr){2-4}\cmidrule(lr){5-6}
 & 2000 & 2004 & pooled & 2008 & pooled \\
\midrule
\doctolora (raw) & .701 & .702 & .703 & .704 & .705 \\
\quad $+g_\theta$ & .801 & --- & .803 & .804 & .805 \\
\bottomrule
\end{tabular}"""


def read(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    listed = {f"data/reference/{n}": (folder / n, sha256_of(folder / n)) for n in files}
    write_index(folder / "index.json", listed)
    printed.read([folder / "index.json"], folder / "printed.json")
    return values.read_printed([folder / "printed.json"])


def by_cell(found):
    return {(v.table, in_the_paper(v.row), in_the_paper(v.column)): v for v in found}


@pytest.fixture
def real(reference):
    return {path.name: path.read_bytes() for path in reference.glob("data/authors_files/*.tex")}


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_the_authors_own_files(real, tmp_path, line_end):
    found, gaps = read(tmp_path, {n: data.replace(b"\n", line_end) for n, data in real.items()})
    assert len(real) == 6 and len(found) == 9 + 98 + 9 + 10 + 54 + 112
    assert [gap.partition(" (")[0] for gap in gaps] == ["Table 7", "Table 8", "Table 10"]
    cells = by_cell(found)
    expected = {
        ("table2", "Next paper: Economics", "SBERT"): "0.937",
        ("table2", "Topic: Physics", "D2L + g_θ"): "0.590",
        ("table2", "Disambiguation: KISTI", "SPECTER2"): "0.746",
        ("table2", "Collaboration: Psychology", "EmbeddingGemma"): "0.666",
        ("table5", "Real node", "Accepted"): "0.733",
        ("table5", "Incoherent control", "Rejected"): "1.000",
        ("table5", "Incoherent control, norm-matched", "Clusters"): "60",
        ("table6", "Node labels", "Cosine to prompt 1"): "0.841",
        ("table6", "Node labels", "Identical pairs"): "0.51",
        ("table6", "Midpoints", "Points"): "40",
        ("table9", "D2L-Gemma: Psychology", "Topic + g_θ"): "0.319",
        ("table9", "D2L-Mistral: Physics", "Collaboration"): "0.820",
        ("table12", "0 *", "D2L"): "Quantum field theory",
        ("table12", "6 *", "KeyLLM"): "Left-right symmetry, LHC, SU(2)_L x SU(2)_R x U(1)_B-L…",
        ("table12", "· · 47.27 *", "ICAE"): "Turbulence theory",
        ("table1", "ICAE", "50% B"): "This research explores the existence of quantum "
        "error-correcting codes in the context of quantum mechanics…",
    }
    assert {cell: cells[cell].printed for cell in expected} == expected
    assert cells["table2", "Topic: Psychology", "Instructor"].sd == 0.026
    # Those that were transcribed from the same revision come out again, on the same roles.
    shipped = by_cell(values.values())
    both = [cell for cell in cells if cell in shipped]
    assert len(both) == 98 + 6 + 6 + 54
    for cell in both:
        assert cells[cell].number == shipped[cell].number, cell
        assert set(cells[cell].needs) == set(shipped[cell].needs), cell


def test_the_layouts_of_which_we_have_no_real_file(tmp_path):
    files = {"symmetric_adapter_summary.tex": TABLE7, "collab_per_window.tex": TABLE10}
    cells = by_cell(read(tmp_path, {name: text.encode() for name, text in files.items()})[0])
    row = [value.printed for (_, name, _), value in cells.items() if name == "SPECTER2"]
    assert row == ["-0.007", "-0.020", "0.001", "1", "5"]
    assert cells["table10", "Physics, pooled", "D2L"].printed == "0.703"
    assert cells["table10", "Economics, 2008", "D2L + g_θ"].printed == "0.804"
    assert ("table10", "Physics, 2004", "D2L + g_θ") not in cells


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"\xff\x00 & & \\\\" * 9,
        lambda data: data.replace(b" & ", b" & 1 & ", 9),
        lambda data: data + data,
    ],
)
def test_another_layout_costs_its_own_table(tmp_path, damage):
    files = {name.rpartition("/")[2]: data for name, data in reference_files().items()}
    for name, data in files.items():
        found, gaps = read(tmp_path, files | {name: damage(data)})
        assert len(gaps) == 1 and f"{name} is not laid out as" in gaps[0]
        assert len({value.table for value in found}) == len(PRINTED_TABLES) - 1


def test_cells_are_counted_and_the_rest_named(real, tmp_path, capsys):
    final, gaps = read(tmp_path, real)
    tables = {name: Summary("", "", []) for name in PRINTED_TABLES}
    ours = {}
    for key, value in by_cell(final).items():
        shown = {"text": value.printed.replace("…", " and on")} if value.is_text else {}
        number = None if value.is_text else value.number + 0.0004 * (value.table == "table2")
        ours[key] = Cell(key[1].replace("*", "Name"), key[2], number, value.sd, **shown)
        tables[value.table].cells.append(ours[key])
    ours["table2", "Topic: Economics", "GTE"].value += 0.002  # Its spread is .023.
    ours["table2", "Next paper: Physics", "GTE"].value += 0.002  # Its spread is .001.
    ours["table12", "0 *", "D2L"].text = "Quantum field theory and more"
    tables["table5"].cells.clear()
    (run := tmp_path / "results/demo/scores").mkdir(parents=True)
    (tmp_path / "printed.json").rename(run / "printed.json")
    reproduction.table(SETUP, final, tables, gaps[:1]).write(run.parent / "summaries/printed.json")
    outcome.show(["printed"], run.parent)
    assert capsys.readouterr().out.splitlines()[-5:] == [
        "281 of 292 printed values reproduced.",
        "  Table 2: Next paper: Physics; GTE: printed 0.962 ± 0.001, here 0.9644 ± 0.0010",
        "  Table 12: 0; D2L: printed Quantum field theory, here Quantum field theory and more",
        "  Table 5: 9 not run",
        "  Not compared: Table 7 (the archive's data/reference/symmetric_adapter_summary.tex is "
        "absent)",
    ]


def test_a_final_value_takes_the_place_of_the_drafts(real, tmp_path):
    name = "similarity_benchmarks.tex"
    final, _ = read(tmp_path, {name: real[name].replace(rb".813\std", rb".713\std")})
    cells = comparison.compare(SETUP, faithful(SETUP), final).cells
    own = {c.column: c for c in cells if c.row == "Table 2: Next paper: Economics; D2L"}
    assert own["Published"].value == 0.713
    assert (own["Source"].text, own["Status"].text) == ("archive", "drift")


def test_an_edit_of_the_papers_config_outdates_the_comparisons(tmp_path, monkeypatch):
    before = values.data_digest()
    (tmp_path / "config").mkdir()
    (tmp_path / "config/paper.yaml").write_text("methods: {d2l: {label: Ours}}")
    monkeypatch.setattr(values, "workflow_root", lambda: tmp_path)
    assert values.data_digest() != before
