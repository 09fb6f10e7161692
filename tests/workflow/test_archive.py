"""`--config archive` as a whole, on a generated archive. Its readers have tests of their own."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from support import tiny_encoders
from support.made_archive import as_bytes, published_files, write_archive, zenodo
from support.made_decodes import COPY_RATES, LICENSED
from support.made_pools import GAINS
from support.runs import PAPER, Run, write_config
from support.small_run import audit_files, command, findings, products

from doc2lora_lab.paper import values
from doc2lora_lab.stats.summary import Summary

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("archive")]
TABLES = [f"table{number}" for number in (1, 2, *range(4, 13))]
PANELS = ["node_overlap", "head_to_head", "centroid_length", "figure1d", "mixing_curves"]
PANELS += ["paraphrase_curves", "figure3"]


def run_of(folder, python, **config):
    quick = {
        "bootstrap": {"resamples": 50, "centre": "sample"},
        "mixing": {"resamples": 50},
        "prompts": {"curve_pairs": 2},
    }
    made = write_config(folder / "made.yaml", quick | config)
    return Run(folder, [PAPER.with_name("archive.yaml"), made], "archive", python)


@pytest.fixture(scope="module")
def run(tmp_path_factory, python):
    folder = tmp_path_factory.mktemp("archive")
    write_archive(folder / "authors", published_files())
    model = str(tiny_encoders.sentence_encoder(folder / "encoder"))
    spaces = {"tiny": {"kind": "sentence_transformer", "model": model, "dtype": "float32"}}
    with zenodo(folder / "authors") as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        run = run_of(folder, python, archive={"url": server.url}, spaces=spaces, scorer="tiny")
        run.snakemake()
    return run


def summary(run, name):
    return Summary.read(run.path(f"summaries/{name}.json"))


def steps(run):
    records = map(json.loads, map(Path.read_text, run.path("provenance").glob("*.json")))
    return [record["step"] for record in sorted(records, key=lambda record: record["started"])]


def test_every_table_and_figure_is_whole(run):
    for name in [*TABLES, *PANELS]:
        table = summary(run, name)
        assert table.has_results, name
        assert all(gap.startswith("T2L (GTE") for gap in table.not_run), table.not_run
    assert all(run.path(f"figures/figure{number}.pdf").exists() for number in (1, 2, 3))
    assert "not in the authors' archive" in run.markdown("actpatch")


def test_the_planted_values_come_back(run):
    table2 = run.values("table2")
    for (row, column), value in values.printed("table2").items():
        assert table2.at[row, column] == pytest.approx(value.number, abs=value.last_place), value
    assert run.values("table7")["Mean change"].to_dict() == pytest.approx(GAINS)
    assert run.values("table4").at["D2L", "Fuzzy overlap"] == pytest.approx(0.642, abs=0.0005)
    assert run.values("table6").at["Node labels", "Identical pairs"] == pytest.approx(12 / 28)
    copied = run.values("paraphrase_slopes").at["ICAE, far, prompt 3", "Copy rate"]
    assert copied == pytest.approx(COPY_RATES["icae"])


def test_the_tables_say_whose_scores_they_have_and_the_claims_are_decided(run):
    for name in TABLES:
        assert run.cells(name)["note"].str.startswith("The scores are the authors'").all(), name
    assert "The scores in this report are the authors" in run.path("report/index.html").read_text()
    statuses = run.cells("comparison").query("column == 'Status'").set_index("row")["text"]
    assert set(statuses.filter(regex=r"^Table 2: (Next|Topic|Collab|Disamb)")) == {"agrees"}
    verdicts = run.cells("claims").query("column == 'Verdict'").set_index("row")["text"]
    assert verdicts["g_θ helps ICAE (appendix I)"] == "supported"
    assert verdicts["D2L's mixes track the weight (appendix H)"] == "supported"
    assert verdicts["Judges prefer D2L's labels to ICAE's (appendix D)"] == "not run"


def test_only_the_scorer_runs_and_it_comes_last_and_the_audit_passes(run):
    ran = [step for step in steps(run) if step.startswith("stages.") and "render" not in step]
    assert ran == ["stages.models.fetch", *["stages.assess.assess"] * 2]
    before = steps(run)[: steps(run).index("stages.models.fetch")]
    assert {"experiments.labeling.figure.draw", "experiments.retrieval.figure.draw"} < {*before}
    assert findings(audit_files(run)) == {}


def test_a_bundle_rebuilds_the_tables_and_neither_it_nor_the_report_has_licensed_text(
    run, tmp_path
):
    command("bundle", "pack", run.path(""), "-o", tmp_path / "run.zip")
    with zipfile.ZipFile(tmp_path / "run.zip") as bundle:
        bundle.extractall(tmp_path / "opened")
    folders = [tmp_path / "opened", *map(run.path, ["report", "tables", "figures", "logs"])]
    quoting = [path for folder in folders for path in folder.rglob("*.*") if quotes(path)]
    assert quoting == [] and quotes(run.path("archive/paraphrases/decodes.parquet"))
    command("bundle", "unpack", tmp_path / "run.zip", "--workdir", tmp_path)
    laptop = Run(tmp_path, [Path("results/archive/bundle.yaml")], "archive", run.python)
    laptop.snakemake()
    assert products(laptop) == products(run)


def quotes(path):
    """Every title and abstract of the archive has this word."""
    word = LICENSED.split()[0]
    if path.suffix == ".parquet":
        table = pd.read_parquet(path)
        return word in table.select_dtypes(exclude="number").to_json() + json.dumps(table.attrs)
    return path.is_file() and word.encode() in path.read_bytes()


def test_a_partial_and_damaged_copy_gives_the_rest_and_is_read_again_once_mended(tmp_path, python):
    files = published_files(mixed=2, queries=30, pairs=90, papers=40)
    write_archive(tmp_path / "copy", files)
    (tmp_path / "copy/doc2lora-results.tar.zst").unlink()
    changed, absent = "data/labels/icae_raw.json", ("groupc/bench", "pair_axis_metrics", "copyrate")
    for name in (name for name in files if not any(part in name for part in absent)):
        (tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "copy" / name).write_bytes(
            as_bytes(name, files[name]) + b" " * (name == changed)
        )
    run = run_of(tmp_path, python, archive={"local_copy": "copy"}, scorer=None)
    run.snakemake("table2")
    assert set(steps(run)) >= {"paper.archive.benchmarks.read_base_model"}
    assert not [step for step in steps(run) if "appendix" in step or "decodes" in step]
    run.snakemake()
    assert not summary(run, "table2").not_run and not summary(run, "table7").has_results
    assert "np_aps.parquet is in the manifest, but not in this copy" in str(summary(run, "table7"))
    assert f"{changed} does not have the checksum" in summary(run, "table12").not_run[0]
    assert "ICAE" not in summary(run, "table12").columns
    assert "no encoder to score decoded texts" in run.markdown("table6")
    assert summary(run, "table1").has_results and summary(run, "mixing_curves").has_results
    (tmp_path / "copy" / changed).write_bytes(as_bytes(changed, files[changed]))
    run.snakemake("table12")
    assert "ICAE" in summary(run, "table12").columns
