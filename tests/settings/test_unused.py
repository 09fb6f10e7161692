import pytest

from doc2lora_lab.settings.loading import load_settings, packaged
from doc2lora_lab.settings.unused import unused

SPARE = {
    "extends": "demo",
    "spaces": {"spare": {"kind": "d2l"}},
    "methods": {"reader": {"kind": "space", "space": "spare"}},
}


@pytest.mark.parametrize("name", ["demo", "paper", "open", "pilot", "archive", "hep_th"])
def test_a_packaged_config_uses_all_that_it_defines(name):
    assert list(unused(load_settings(packaged(name)))) == []


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({}, ["spare", "reader"]),
        ({"transform": {"batch_size_by_space": {"spare": 8}}}, ["spare", "reader"]),
        ({"benchmarks": {"adapted": ["spare"]}}, ["reader"]),
        ({"benchmarks": {"baselines": None}}, ["reader"]),
        ({"recipes": {"method": "reader"}}, []),
        ({"labeling": {"methods": None}}, []),
        ({"skip": ["spare"]}, []),
    ],
)
def test_what_nothing_uses_is_named(more, named):
    sentences = unused(load_settings(SPARE | more))
    assert [sentence.partition(".")[0].split()[-1] for sentence in sentences] == named
