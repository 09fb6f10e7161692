"""The paper's prompts, which the experiments ask and D2L-small was trained on.

The lists are the paraphrases of appendix H. The first of each is the paper's own wording.
"""

LABEL_PROMPT = (
    "In 2 to 3 words, name the scientific field that all of these documents belong to. "
    "Reply with only the field name."
)
WALK_PROMPT = (
    "In two to four words, name the topic or category that best describes this document. "
    "Reply with only the name, nothing else."
)
NODE_PROMPT = (
    "Name the research field common to all these documents, as a concise noun phrase (two to "
    "five words). Be as specific as the shared content allows. Output only the phrase, nothing "
    "else."
)
TOPIC_PROMPT = "In one sentence, what is the specific topic of this document?"

LABEL_PROMPTS = [
    LABEL_PROMPT,
    "Using 2 or 3 words, state the scientific field shared by all of these documents. "
    "Answer with the field name only.",
    "What scientific field do all of these documents belong to? Answer in 2-3 words, nothing else.",
    "Name, in at most three words, the research field common to these documents. "
    "Output only the name.",
    "Give the shared scientific field of these documents as a 2-3 word phrase and nothing more.",
    "Identify the field of science that covers all of these documents. "
    "Reply with a two or three word field name only.",
    "In a phrase of two to three words, what is the common scientific field of these documents? "
    "Reply with the phrase alone.",
    "Summarise the scientific field of these documents in 2-3 words. Do not add any explanation.",
]

MIDPOINT_PROMPTS = [
    "You have read two research papers and hold a single combined idea. In 2 to 3 sentences, "
    "describe the combined research idea. Reply with the description only.",
    "Describe, in two or three sentences, the single research idea that combines the two papers "
    "you have read. Output only the description.",
    "What research idea sits between the two papers you have read? Answer in 2-3 sentences.",
    "In at most three sentences, state the merged research idea formed from the two papers.",
    "Summarise the blended research idea of the two internalised papers in two to three sentences.",
    "Give a 2-3 sentence description of the research idea that fuses the two papers you hold.",
    "Express, in two or three sentences, the combination of the two papers as one research idea.",
    "Write two or three sentences describing the single idea that unites the two papers you read.",
]

ABSTRACT_PROMPTS = [
    "Write a detailed abstract (four to six sentences) describing this research topic: "
    "its problem, methods, and findings.",
    "In four to six sentences, write a detailed abstract for this research topic, covering the "
    "problem it addresses, the methods it uses, and its findings.",
    "Produce a detailed abstract of this research topic – its problem, its methods and its "
    "findings – in four to six sentences.",
    "Describe this research topic as a detailed abstract of four to six sentences, stating the "
    "problem addressed, the methods used and the results obtained.",
]
