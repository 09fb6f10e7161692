import shutil
from dataclasses import replace

import pytest
from support.runs import Run
from support.small_run import TARGETS, write_small_run
from support.tiny_paper import write_tiny_paper


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a finished run go to one worker, so that it is made once."""
    for item in items:
        if "tiny" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        for run in ("tiny_inputs", "small_original"):
            if run in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(run))
                break


@pytest.fixture(scope="session")
def tiny_inputs(tmp_path_factory, python, endpoint):
    """The paper's graph on generated raw files and tiny models, not necessarily run yet."""
    folder = tmp_path_factory.mktemp("tiny paper")
    return Run(folder, write_tiny_paper(folder, endpoint), "tiny", python)


@pytest.fixture(scope="session")
def tiny(tiny_inputs):
    """That graph, run to the end. Tests must leave it as it is."""
    tiny_inputs.snakemake()
    return tiny_inputs


@pytest.fixture
def copy(tiny, tmp_path):
    """A finished run to change."""
    return replace(tiny, folder=shutil.copytree(tiny.folder, tmp_path / "copy", symlinks=True))


@pytest.fixture(scope="session")
def small_original(tmp_path_factory, python, endpoint):
    folder = tmp_path_factory.mktemp("small run")
    run = Run(folder, [write_small_run(folder, endpoint)], "run", python)
    run.snakemake(*TARGETS)
    return run


@pytest.fixture
def small(small_original, tmp_path):
    """A finished run of two tables, to change."""
    folder = shutil.copytree(small_original.folder, tmp_path / "small copy")
    return replace(small_original, folder=folder)
