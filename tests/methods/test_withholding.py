"""Passages that a decode repeats from a licensed text."""

import numpy as np

from doc2lora_lab.methods.withholding import withheld

SOURCE = "We show that the two-level atom decays faster, near a mirror, than in free space."


def test_a_copy_goes_whatever_its_case_and_punctuation():
    copy = "Here THE two level atom decays faster near a\nmirror. That is new."
    phrase = "The two-level atom decays faster near walls."
    assert withheld([copy, phrase, ""], [SOURCE]) == {
        copy: "Here […]. That is new.",
        phrase: phrase,
        "": "",
    }


def test_a_copy_goes_in_a_script_without_spaces():
    source = "我们研究了睡眠对老年人运动学习的影响。结果表明午睡有助于巩固记忆。"
    copy, phrase = f"摘要：{source}", "老年人的睡眠"
    assert withheld([copy, phrase], [source]) == {copy: "摘要：[…]。", phrase: phrase}


def test_exactly_the_words_of_shared_runs_go():
    rng = np.random.default_rng(0)
    for _ in range(200):
        text, source = (list(rng.choice(["a", "b"], size)) for size in (40, 30))
        runs = [
            start for start in range(33) if " ".join(text[start : start + 8]) in " ".join(source)
        ]
        kept = [w for place, w in enumerate(text) if not any(0 <= place - s < 8 for s in runs)]
        (cut,) = withheld([" ".join(text)], [" ".join(source)]).values()
        assert cut.replace("[…]", "").split() == kept
