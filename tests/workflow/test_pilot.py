"""config/pilot.yaml's whole graph, on tiny models and a generated archive."""

from contextlib import chdir
from types import SimpleNamespace

import pytest
import torch
from support.runs import Run
from support.small_run import audit_files, findings
from support.tiny_pilot import write_tiny_pilot

from doc2lora_lab.stages.fit import read_transform

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pilot")]


@pytest.fixture(scope="module")
def pilot(tmp_path_factory, python):
    configs, state = write_tiny_pilot(folder := tmp_path_factory.mktemp("pilot"))
    (run := Run(folder, configs, "pilot", python)).snakemake()
    return SimpleNamespace(run=run, state=state)


def test_its_tables_are_filled_and_sound(pilot):
    run, scored = pilot.run, ["D2L", "D2L + g_θ", "SBERT", "GTE", "Instructor", "SPECTER2"]
    assert run.values("table2")[scored].count().tolist() == [6] * 6  # With the mean rank.
    assert "The g\\_θ of D2L is the authors" in run.markdown("table2")
    for table in ("table4", "table6", "mixing_slopes", "paraphrase_slopes"):
        assert run.cells(table)["value"].count(), table
    assert findings(audit_files(run)) == {}


def test_their_transform_is_applied_by_their_formula(pilot):
    p, s, alpha = (pilot.state[key].double() for key in ("P", "s", "alpha"))
    pooled = torch.rand(3, len(alpha), len(s), dtype=torch.float64)
    expected = alpha.exp()[:, None] * (pooled @ torch.linalg.matrix_exp(p - p.T) @ s.exp().diag())
    with chdir(pilot.run.folder):
        transform = read_transform(pilot.run.path("transforms/d2l/adapted.json"))
    torch.testing.assert_close(transform(pooled), expected)
    assert len(pilot.run.stored("transforms")) == 1


def test_our_outputs_are_set_beside_theirs(pilot):
    assert "D2L gives 2 of the 3 letter for letter" in pilot.run.markdown("authors_labels")
    cosines = pilot.run.values("authors_vectors")
    assert (cosines["Lowest"].filter(like="D2L") > 0.9999).tolist() == [True] * 5
    assert cosines["Mean"].filter(like="SBERT").abs().max() < 0.3
