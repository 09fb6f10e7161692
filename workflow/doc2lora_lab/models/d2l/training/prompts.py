"""The wordings of each task. The long ones are quoted from the paper (appendices D, E and H).

A prompt's tokens cost as much to train on as an answer's, so most examples use a short wording.
"""

from typing import NamedTuple


class Wordings(NamedTuple):
    short: tuple[str, ...]
    long: tuple[str, ...]
    held_out: tuple[str, ...]
    """Never trained on."""


FIELD_PROMPT = (
    "In 2 to 3 words, name the scientific field that all of these documents belong to. "
    "Reply with only the field name."
)
ABSTRACT_PROMPT = (
    "Write a detailed abstract (four to six sentences) describing this research topic: "
    "its problem, methods, and findings."
)
CONTINUATION_PROMPT = "The following is a scientific abstract. Write it."
TOPIC_PROMPT = "In one sentence, what is the specific topic of this document?"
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
            FIELD_PROMPT,
            FIELD_PROMPT,
            "What scientific field do all of these documents belong to? "
            "Answer in 2-3 words, nothing else.",
            "Name, in at most three words, the research field common to these documents. "
            "Output only the name.",
            "Give the shared scientific field of these documents as a 2-3 word phrase and "
            "nothing more.",
            "Summarise the scientific field of these documents in 2-3 words. "
            "Do not add any explanation.",
            "In two to four words, name the topic or category that best describes this document. "
            "Reply with only the name, nothing else.",
            "Name the research field common to all these documents, as a concise noun phrase "
            "(two to five words). Be as specific as the shared content allows. "
            "Output only the phrase, nothing else.",
        ),
        held_out=(
            "Using 2 or 3 words, state the scientific field shared by all of these documents. "
            "Answer with the field name only.",
            "Identify the field of science that covers all of these documents. "
            "Reply with a two or three word field name only.",
            "In a phrase of two to three words, what is the common scientific field of these "
            "documents? Reply with the phrase alone.",
        ),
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
            TOPIC_PROMPT,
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
            ABSTRACT_PROMPT,
            ABSTRACT_PROMPT,
            CONTINUATION_PROMPT,
            CONTINUATION_PROMPT,
            "Produce a detailed abstract of this research topic – its problem, its methods and "
            "its findings – in four to six sentences.",
            "You have read two research papers and hold a single combined idea. In 2 to 3 "
            "sentences, describe the combined research idea. Reply with the description only.",
            "What research idea sits between the two papers you have read? "
            "Answer in 2-3 sentences.",
            "In at most three sentences, state the merged research idea formed from the two "
            "papers.",
        ),
        held_out=(
            "In four to six sentences, write a detailed abstract for this research topic, "
            "covering the problem it addresses, the methods it uses, and its findings.",
            "Describe this research topic as a detailed abstract of four to six sentences, "
            "stating the problem addressed, the methods used and the results obtained.",
            "Describe, in two or three sentences, the single research idea that combines the two "
            "papers you have read. Output only the description.",
        ),
    ),
}
