"""A warning where many papers are in a language that the model does not read."""

from pathlib import Path

from doc2lora_lab.experiments.shared.nodes.members import draw
from doc2lora_lab.explore.papers import Papers
from doc2lora_lab.progress import say
from doc2lora_lab.settings.models.spaces import D2lSpace, SpaceSettings, TextEncoderSpace
from doc2lora_lab.store.files import read_json, write_json

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SAMPLE = 200
_MANY = 0.2
_TELLING = 30
"""The fewest characters from which a language is guessed."""


def warn_of_other_languages(papers: Papers, space: SpaceSettings) -> None:
    if not _reads_english_only(space):
        return
    folder = papers.derived(__name__, lambda folder: _survey(papers, folder / "share.json"))
    if (share := read_json(folder / "share.json")) >= _MANY:
        say(
            f"Warning: about {share:.0%} of the papers are not in English, which is all that "
            f"{space.label} reads. For them, choose the space {MULTILINGUAL}."
        )


def _reads_english_only(space: SpaceSettings) -> bool:
    if isinstance(space, TextEncoderSpace):
        return space.model.startswith("sentence-transformers/all-")
    return isinstance(space, D2lSpace) and space.checkpoint is None


def _survey(papers: Papers, path: Path) -> None:
    from py3langid import classify

    drawn = papers.texts().loc[draw(papers.ids, _SAMPLE, 0)].fillna("")
    texts = (drawn["title"] + ". " + drawn["abstract"]).str[:1000]
    others = [classify(text.lower())[0] != "en" for text in texts if len(text) >= _TELLING]
    write_json(path, sum(others) / max(1, len(others)))
