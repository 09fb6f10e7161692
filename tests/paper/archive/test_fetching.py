"""The archive's files arrive whole and verified, or one sentence says what is wrong."""

import io
import tarfile
from pathlib import Path

import numpy as np
import pytest
from support.made_archive import write_archive, zenodo

from doc2lora_lab.errors import InputError
from doc2lora_lab.paper.archive import fetching, manifest
from doc2lora_lab.paper.archive.files import Archive

LABELS, MEANS = "data/labels/qwen_fullrank_field23.json", "data/labels/qwen_fullrank_means.npz"
FILES = {LABELS: b'{"03": "Optics"}', MEANS: np.random.default_rng(0).bytes(200_000)}
BUNDLE = Path("authors/doc2lora-results.tar.zst")


@pytest.fixture(autouse=True)
def authors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    write_archive(Path("authors"), FILES)


@pytest.fixture
def server():
    with zenodo(Path("authors")) as state:
        yield state


def fetch(url="", copy=None):
    fetching.fetch("results", url, copy, Path("authors/ARTIFACTS.tsv"), Path("index.json"))
    archive = Archive([Path("index.json")])
    return {name: archive.path(name).read_bytes() for name in FILES}


def downloads():
    files = (path for path in manifest.FOLDER.rglob("*") if path.is_file())
    return {path.relative_to(manifest.FOLDER).as_posix() for path in files}


def test_a_bundle_is_downloaded_once_and_only_its_files_are_kept(server):
    assert fetch(server.url) == fetch(server.url) == FILES
    assert server.starts == [0] and downloads() == set(FILES)


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_cut_download_goes_on_where_it_ended(server, honours_ranges):
    server.cut, server.honours_ranges = 150_000, honours_ranges
    with pytest.raises(InputError, match=r"was cut after 0\.\d MB .* run the same command again"):
        fetch(server.url)
    assert fetch(server.url) == FILES
    assert server.starts == [0, 150_000 * honours_ranges]


def test_a_download_with_a_wrong_checksum_is_not_kept(server):
    server.md5 = "0" * 32
    with pytest.raises(InputError, match="does not have the checksum that its record gives"):
        fetch(server.url)
    assert not downloads()


def test_a_file_that_differs_from_the_manifest_is_named():
    write_archive(Path("newer"), FILES | {LABELS: b'{"03": "Quarks"}'})
    with pytest.raises(InputError, match=f"{LABELS} in .* does not have the expected checksum"):
        fetch(copy=Path("newer"))
    assert not downloads()


def test_a_bundle_that_lacks_a_file_or_is_cut_short_is_refused():
    write_archive(Path("partial"), {LABELS: FILES[LABELS]})
    with pytest.raises(InputError, match=f"lacks {MEANS}"):
        fetch(copy=Path("partial"))
    BUNDLE.write_bytes(BUNDLE.read_bytes()[:150_000])
    with pytest.raises(InputError, match="is cut short"):
        fetch(copy=BUNDLE)


def test_an_unpacked_copy_is_read_where_it_lies_and_verified_each_time():
    for name, data in FILES.items():
        Path("clone", name).parent.mkdir(parents=True, exist_ok=True)
        Path("clone", name).write_bytes(data)
    assert fetch(copy=Path("clone")) == FILES and not downloads()
    Path("clone", LABELS).write_text("{}")
    with pytest.raises(InputError, match="is missing or has changed"):
        Archive([Path("index.json")]).path(LABELS)


def test_other_members_of_a_gzipped_bundle_are_left_in_it():
    with tarfile.open("bundle.tar.gz", "w:gz") as tar:
        for name, data in {"../notes.txt": b"notes", **FILES}.items():
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    assert fetch(copy=Path("bundle.tar.gz")) == FILES
    assert downloads() == set(FILES) and not list(Path().rglob("notes.txt"))
