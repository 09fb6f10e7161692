"""Tables from a bundle alone, what it must not hold, and archives that are no bundle."""

import hashlib
import io
import json
import re
import shlex
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support.reports import Page
from support.runs import Run, write_config
from support.small_run import SECRET, audit_files, command, findings, products

from doc2lora_lab.audit import unpacking
from doc2lora_lab.audit.quotes import quoted_passages
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.runner.bundled import bundled_files, shareable, without_folders


@pytest.fixture(scope="module")
def archive(small_original, tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "run.zip"
    assert command("bundle", "pack", small_original.folder, "-o", path).exit_code == 0
    return path


def members(archive):
    with zipfile.ZipFile(archive) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def readable(name, data):
    if not name.endswith(".parquet"):
        return data.decode()
    table = pd.read_parquet(io.BytesIO(data))
    return table.to_json() + json.dumps(table.attrs)


def quoted(archive, run):
    """The titles and openings of abstracts in a run's corpora that an archive holds."""
    text = " ".join(readable(*member) for member in members(archive).items())
    found = set(re.findall(r"(?=\b((?:[a-z]{5} ){3}[a-z]{5}))", text))
    papers = pd.concat(map(pd.read_parquet, run.path("corpora").glob("*/papers.parquet")))
    return found & {*papers["title"], *papers["abstract"].str[:23]}


def test_every_table_and_figure_of_the_paper_rebuilds_byte_for_byte(tiny, tmp_path, endpoint):
    command("bundle", "pack", tiny.path(""), "-o", tmp_path / "tiny.zip")
    command("bundle", "unpack", tmp_path / "tiny.zip", "--workdir", tmp_path)
    laptop = Run(tmp_path, [Path("results/tiny/bundle.yaml")], "tiny", tiny.python)
    asked = len(endpoint.requests)
    assert "Warning" not in laptop.snakemake()
    assert products(laptop) == products(tiny)
    assert len(endpoint.requests) == asked and not (tmp_path / "results/store").exists()
    assert findings(audit_files(laptop)) == {}
    whole, rebuilt = (Page(run.path("report/index.html").read_text()) for run in (tiny, laptop))
    # The mixed papers are APS's, so the run's own report has the titles of Table 1's pair alone.
    assert len(whole.pairs) == 5 and not any(any(pair["titles"]) for pair in rebuilt.pairs)
    assert sum(any(pair.pop("titles")) for pair in whole.pairs) <= 1
    for pair in rebuilt.pairs:
        del pair["titles"]
    assert rebuilt.pairs == whole.pairs and rebuilt.elements == whole.elements
    assert rebuilt.text.rpartition("Provenance")[2] == whole.text.rpartition("Provenance")[2]
    assert endpoint.url not in whole.text and str(tiny.folder) not in whole.text
    held = (readable(*member) for member in members(tmp_path / "tiny.zip").items())
    assert not any(tiny.folder.name in text for text in held)
    # Table 1 prints the titles of its two papers.
    assert all(title in tiny.markdown("table1") for title in quoted(tmp_path / "tiny.zip", tiny))


def test_it_holds_no_source_text_and_no_secret(archive, small_original, endpoint):
    verdicts = "verdicts/incoherent/mock.parquet"
    assert pd.read_parquet(small_original.path(verdicts))["titles"].map(len).all()
    assert quoted(archive, small_original) == set()
    held = {name: readable(name, data) for name, data in members(archive).items()}
    assert {verdicts, "generations/incoherent.parquet"} < set(held)
    for private in (SECRET, endpoint.url, str(small_original.folder)):
        assert not any(private in text for text in held.values())


PARROT = """
class Parrot:
    def label(self, texts):
        return "On " + " ".join(texts[0].split()[-12:])
"""


def test_a_partial_run_rebuilds_as_unpack_says_without_quotes_or_folders(small, tmp_path):
    (small.folder / "parrot.py").write_text(PARROT)
    config = yaml.safe_load((small.folder / "config.yaml").read_text())
    papers = config["corpora"]["papers"]
    papers["source"] |= {"papers": str(small.folder / "papers.csv"), "attribution": "By Ada."}
    config["corpora"]["unread"] = papers | {"source": papers["source"] | {"attribution": "By Bo."}}
    config["methods"]["parrot"] = {"kind": "custom", "class": f"{small.folder}/parrot.py:Parrot"}
    write_config(small.folder / "config.yaml", config | {"name": "part"})
    run = Run(small.folder, small.configs, "part", small.python)
    run.snakemake("table4", "table12")
    labels = pd.read_parquet(run.path("generations/labeling.parquet"))
    quotes = labels.query("method == 'parrot'")["text"].str.removeprefix("On ")

    def held(*options):
        (path := tmp_path / "part.zip").unlink(missing_ok=True)
        command("bundle", "pack", run.path(""), "-o", path, *options)
        return " ".join(readable(*member) for member in members(path).items())

    whole, cut = held("--keep-quotes"), held()
    assert len(quotes) == 2 and all(quote in whole and quote[:47] not in cut for quote in quotes)
    assert small.folder.name not in cut

    said = command("bundle", "unpack", tmp_path / "part.zip", "--workdir", tmp_path / "laptop")
    _, _, *targets, _, config, _, workdir = shlex.split(said.stdout.splitlines()[-1])
    laptop = Run(Path(workdir), [config], "part", small.python)
    laptop.snakemake(*targets)
    assert sorted(targets) == ["table12", "table4"]
    assert laptop.markdown("table4") == run.markdown("table4")
    assert laptop.markdown("table12").count(r"On \[…\]") == 2
    assert laptop.path("ATTRIBUTION.md").read_text() == "# papers\n\nBy Ada.\n"


def test_a_prompt_is_not_taken_for_a_path():
    config = {"walk": {"prompt": "/no_think Name it", "documents": "/home/ada/texts.csv"}}
    kept = {"walk": {"prompt": "/no_think Name it", "documents": "…/texts.csv"}}
    assert without_folders(config) == without_folders(kept) == kept
    assert without_folders({"encoding": {"/home/ada/a.csv": "cp1252"}})["encoding"] == {
        "…/a.csv": "cp1252"
    }


def test_a_quote_from_a_paper_that_was_not_asked_about_is_found(small_original, tmp_path):
    corpus = Corpus(small_original.path("corpora/papers/corpus.json"))
    quote = " ".join(corpus.read("papers")["abstract"].iloc[-1].split()[:8])
    pd.DataFrame({"raw": [quote], "members": [[]]}).to_parquet(file := tmp_path / "decodes.parquet")
    assert len(quoted_passages([file], [corpus])) == 1


def test_only_colours_may_differ_from_the_bundles_config(archive, tmp_path):
    unpacking.unpack(archive, tmp_path)
    run, config = tmp_path / "results/run", json.loads(members(archive)["bundle.json"])["config"]
    config["spaces"]["letters"]["colour"] = "#000000"
    assert bundled_files(run, config)
    assert findings(audit_files(Run(tmp_path, [], "run"))) == {}
    with pytest.raises(InputError, match='protocol was unset and is now "as_published"'):
        bundled_files(run, config | {"protocol": "as_published"})
    with pytest.raises(InputError, match="exists"):
        unpacking.unpack(archive, tmp_path)


def test_entries_may_be_named_like_the_settings_that_are_withheld():
    config = {"spaces": {"body": {"kind": "d2l"}}, "judges": {"j": {"body": {"key": SECRET}}}}
    shared = shareable(config)
    assert shared["spaces"] == config["spaces"] and SECRET not in str(shared)
    assert shareable(shared) == shared


def test_a_damaged_run_is_not_packed(small, tmp_path):
    small.path("scores/labeling/incoherent.parquet").write_bytes(b"edited")
    with pytest.raises(InputError, match=r"incoherent\.parquet is corrupt"):
        command("bundle", "pack", small.folder, "-o", tmp_path / "bad.zip")
    assert not list(tmp_path.glob("*.zip"))


def with_file(name):
    def change(files, manifest):
        files[name], manifest["files"][name] = b"{}", hashlib.sha256(b"{}").hexdigest()

    return change


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (with_file("../outside.json"), "which no bundle holds"),
        (with_file("scores/../../../outside.json"), "which no bundle holds"),
        (with_file("/scores/outside.json"), "which no bundle holds"),
        (with_file("scores\\..\\outside.json"), "which no bundle holds"),
        (with_file("stamps/render.json"), "which no bundle holds"),
        (with_file("summaries/corpora.json/inside.json"), "one place"),
        (lambda files, _: files.update({"ATTRIBUTION.md": b"edited"}), "fails its checksum"),
        (lambda files, _: files.update({"scores/more.json": b"{}"}), "not those that it lists"),
        (lambda files, _: files.pop("ATTRIBUTION.md"), "not those that it lists"),
        (lambda _, manifest: manifest.update(format=2), "newer doc2lora-lab"),
        (lambda _, manifest: manifest.update(files=3), "no bundle"),
        (lambda _, manifest: manifest["config"].update(name="../outside"), "not valid"),
        (lambda _, manifest: manifest["config"].update(__use_yte__=True), "unknown key"),
    ],
)
def test_an_altered_archive_is_refused_and_leaves_nothing(archive, tmp_path, change, words):
    files = members(archive)
    change(files, manifest := json.loads(files.pop("bundle.json")))
    with zipfile.ZipFile(altered := tmp_path / "altered.zip", "w") as bundle:
        for name, data in (files | {"bundle.json": json.dumps(manifest)}).items():
            bundle.writestr(name, data)
    with pytest.raises(InputError, match=words):
        unpacking.unpack(altered, tmp_path / "deep/laptop")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [altered]


def test_a_cut_or_oversized_archive_is_refused(archive, tmp_path, monkeypatch):
    (cut := tmp_path / "cut.zip").write_bytes(archive.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        unpacking.unpack(cut, tmp_path)
    monkeypatch.setattr(unpacking, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="larger than any bundle"):
        unpacking.unpack(archive, tmp_path)
