"""The commands on one's own papers after an edit of the model's code."""

from pathlib import Path

import pandas as pd
from support import edited_space
from support.counting_space import logged
from support.edited_space import edit
from support.runs import write_config


def test_labels_follow_the_arithmetic_and_a_harmless_edit_is_checked_once(lab):
    edited_space.write(Path())
    write_config(Path("own.yaml"), {"spaces": {"own": edited_space.SETTINGS}})
    titles = [f"{'a' * n}c" for n in range(1, 41)]
    pd.DataFrame({"title": titles, "kind": ["large"] * 37 + ["small"] * 3}).to_csv("papers.csv")

    def labelled():
        Path("calls.log").unlink(missing_ok=True)
        rows = lab("label", "papers.csv", "--by", "kind", "--config", "own.yaml", "--json").json()
        read = [text for text in logged("calls.log", "embed") if text != "text"]
        return [row["label"] for row in rows], len(read)

    first, _ = labelled()
    edit("return counts", "return 1 * counts")
    again, few = labelled()
    assert again == first and few > 3
    # The store keeps no mean of a very small group, so its papers are read each time.
    assert labelled() == (first, 3)

    edit("return 1 * counts", "return counts + 1")
    second, _ = labelled()
    assert not set(first) & set(second)
    kinds = {path.name for path in Path().glob("results/set-aside/*/store/*")}
    assert kinds == {"embeddings", "points"}
    Path("results").rename("earlier")
    assert labelled()[0] == second
