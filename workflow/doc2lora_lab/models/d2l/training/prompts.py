"""The wordings of each task. The long ones are quoted from the paper (appendices D, E and H).

A prompt's tokens cost as much to train on as an answer's, so most examples use a short wording.
"""

from typing import NamedTuple

from doc2lora_lab.models.d2l import prompts


class Wordings(NamedTuple):
    short: tuple[str, ...]
    long: tuple[str, ...]
    held_out: tuple[str, ...]
    """Never trained on."""


CONTINUATION_PROMPT = "The following is a scientific abstract. Write it."
TITLE_PROMPT = "What is the title of this paper?"

WORDINGS = {
    "label": Wordings(
        short=(
            "Field?",
            "Keyword?",
            "Name the field.",
            "Name the topic in a few words.",
            "Which research area is this?",
            "Give a short label.",
            "Topic, in 2-3 words?",
            "Answer with a short phrase: what subject?",
            "The category, in two words:",
        ),
        long=(
            *(prompts.LABEL_PROMPTS[number] for number in (0, 0, 2, 3, 4, 7)),
            prompts.WALK_PROMPT,
            prompts.NODE_PROMPT,
        ),
        held_out=tuple(prompts.LABEL_PROMPTS[number] for number in (1, 5, 6)),
    ),
    "title": Wordings(
        short=("Title?", "Title:", "Write a title.", "Give the title.", "Suggest a headline."),
        long=(
            TITLE_PROMPT,
            "Write the title of this document. Reply with only the title.",
            "Propose a title for a paper on this research topic.",
        ),
        held_out=("Give this research a fitting title.",),
    ),
    "sentence": Wordings(
        short=(
            "Topic?",
            "What is this about?",
            "What was studied?",
            "Summarize in one sentence.",
            "State the main idea.",
        ),
        long=(
            prompts.TOPIC_PROMPT,
            "What is this paper about? Answer in one sentence.",
            "Describe the topic of this document in a single sentence.",
            "What is the research question of the text you have read?",
        ),
        held_out=("Tell me in a sentence what this work investigates.",),
    ),
    "abstract": Wordings(
        short=(
            "Abstract:",
            "Write the abstract.",
            "Summarize the paper.",
            "Describe this research.",
            "Explain it in a few sentences.",
            "Write out this document.",
        ),
        long=(
            *[prompts.ABSTRACT_PROMPTS[0]] * 2,
            *[CONTINUATION_PROMPT] * 2,
            prompts.ABSTRACT_PROMPTS[2],
            *(prompts.MIDPOINT_PROMPTS[number] for number in (0, 2, 3)),
        ),
        held_out=(
            prompts.ABSTRACT_PROMPTS[1],
            prompts.ABSTRACT_PROMPTS[3],
            prompts.MIDPOINT_PROMPTS[1],
        ),
    ),
}
