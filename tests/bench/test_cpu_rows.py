"""The rows that need no model, at their quick size, and the scale run's verdicts."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from bench import scale
from bench.auc import BootstrapAuc
from bench.audit import Audit
from bench.comparison import DisagreementError
from bench.disambiguation import Disambiguation
from bench.knn import TopicKnn
from bench.openalex import Ingestion


def without_a_work(path):
    pq.write_table(pq.read_table(path)[1:], path)
    return path


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        (BootstrapAuc, lambda replicates: replicates + 1e-9),
        (TopicKnn, lambda classes: np.append(classes[:-1], classes[-1] + 1)),
        (Disambiguation, lambda scores: (scores[0], scores[1][:, ::-1])),
        (Ingestion, without_a_work),
        (Audit, lambda _: set()),
    ],
)
def test_the_sides_agree_until_one_is_spoilt(kind, spoil, tmp_path):
    row = kind(tmp_path, quick=True)
    row.prepare()
    ours, baseline = row.measure("ours"), row.measure("baseline")
    assert row.agreement(ours.output, baseline.output)
    row.remarks(ours, baseline)
    with pytest.raises(DisagreementError):
        row.agreement(spoil(ours.output), baseline.output)


@pytest.mark.parametrize(
    ("wall", "memory", "met"), [(120, 4e9, True), (121, 4e9, False), (120, 4.1e9, False)]
)
def test_ten_times_the_papers_may_take_twelve_times_as_long_and_4_gb(wall, memory, met):
    def usage(wall, memory):
        return scale.Usage(wall, wall, 0, pd.DataFrame({"cpu": wall, "memory": memory}, ["step"]))

    text, verdict = scale.report({100: usage(10, 1e9), 1000: usage(wall, memory)})
    assert verdict == met == ("missed" not in text)
