"""Figure 3."""

from matplotlib.figure import Figure

from doc2lora_lab.experiments.retrieval.figure import _draw_task
from doc2lora_lab.stats.summary import Cell, Summary


def test_a_gain_that_has_no_value_is_not_drawn_at_zero():
    cells = [Cell("Topic", "a", 0.2, low=0.1, high=0.3), Cell("Topic", "b")]
    axes = Figure().subplots()
    _draw_task(axes, Summary("Figure 3", "", cells), "Topic", dict.fromkeys("ab", "red"))
    dots = [line.get_xydata().tolist() for line in axes.lines if line.get_marker() == "o"]
    assert dots == [[[0.2, 0]]]
