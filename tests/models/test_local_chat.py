from hypothesis import given
from hypothesis import strategies as st

from doc2lora_lab.models.chat.local_chat import by_opening

OPENINGS = ["a" * 1500, "b" * 1500, "short"]


@given(st.lists(st.tuples(st.sampled_from(OPENINGS), st.text("xy", max_size=9)), max_size=12))
def test_texts_with_one_long_opening_are_answered_together_and_none_is_lost(parts):
    groups = by_opening(["".join(pair) for pair in parts])
    assert sorted(row for rows in groups for row in rows) == list(range(len(parts)))
    for opening in OPENINGS[:2]:
        own = [row for row, pair in enumerate(parts) if pair[0] == opening]
        assert len(own) < 2 or own in map(sorted, groups)
