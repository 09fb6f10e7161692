"""One table of an experiment's generations, each with its request and without source text.

Its columns are the planner's tags and:

    method, method_label, model    the method's key and label, and the models behind it
    text, raw                      the answer after and before clean-up
    cut                            whether `text` ends at the token limit
    members, weights               the ids of the papers behind the point, and their weights
    prompt, max_new_tokens, max_tokens, norm, match, scale, options, message, subject
    key                            where the store keeps it
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import cast

import pandas as pd

from doc2lora_lab.methods.cleanup import clean
from doc2lora_lab.methods.plans import read_entries, read_groups, read_notes, read_texts
from doc2lora_lab.methods.requests import text_digest
from doc2lora_lab.methods.withholding import withheld
from doc2lora_lab.models.hub import is_at_hand, locate
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.methods import MethodSettings
from doc2lora_lab.settings.models.own_class import OwnClass
from doc2lora_lab.settings.models.spaces import SpaceSettings, Vec2TextSpace
from doc2lora_lab.stages.keys.generations import TEXT, generation, made_by
from doc2lora_lab.stages.models import description
from doc2lora_lab.store.files import atomic, read_json
from doc2lora_lab.store.receipts import verified_artefacts

FORMAT = 1
_UNSET = {"max_tokens": None, "norm": "none", "match": None, "message": "", "subject": ""}
_COLUMNS = [
    *("text", "raw", "cut", "method_label", "model", "members", "weights", "prompt"),
    *("max_new_tokens", "scale", "options", *_UNSET, "key"),
]
_TEXTS = ["text", "raw", "message"]
_WHOLE = "whole"
"""The column with the digest of each decode that was cut, so that its change changes the table."""


def collect(
    labels: dict[str, str],
    spaces: dict[str, SpaceSettings],
    standalone: dict[str, MethodSettings],
    plan: Path,
    models: list[Path],
    receipts: list[Path],
    table: Path,
) -> None:
    """`labels` and `models` are those of the experiment's methods, in one order."""
    answers = {a.key: read_json(a.folder / TEXT) for a in verified_artefacts(STORE, receipts)}
    records = dict(zip(labels, models, strict=True))
    makers = {method: made_by(record) for method, record in records.items()}
    described = {method: description(record) for method, record in records.items()}
    limits = {method: _limit_of(own) for method, own in {**spaces, **standalone}.items()}
    entries = read_entries(plan)
    groups = read_groups(plan, (entry.parts["members"] for entry in entries), texts=False)
    tags = list(dict.fromkeys(tag for entry in entries for tag in entry.tags))
    if taken := {"method", *_COLUMNS}.intersection(tags):
        raise ValueError(f"These tags are the names of columns: {sorted(taken)}")

    rows = []
    for entry in entries:
        key, members = generation(makers[entry.method], entry).key, groups[entry.parts["members"]]
        raw, budget = answers[key], entry.parts["max_new_tokens"]
        text, longer = (clean(t, entry.cleanup, entry.max_chars) for t in (raw, f"{raw} more"))
        own = {
            "method": entry.method,
            "method_label": labels[entry.method],
            "model": described[entry.method],
            "text": text,
            "raw": raw,
            # A label may be whole, though the model wrote on after it.
            "cut": text != longer and limits[entry.method](raw, budget),
            "members": members.ids,
            "weights": members.weights,
            "options": json.dumps(entry.parts.get("options", {})),
            "key": key,
        }
        rows.append(_UNSET | entry.parts | entry.tags | own)
    frame = _shareable(pd.DataFrame(rows, columns=["method", *tags, *_COLUMNS]), plan)
    write_table(frame, table, not_run=read_notes(plan).get("not_run", []))


def _limit_of(model: SpaceSettings | MethodSettings) -> Callable[[str, int], bool]:
    """Whether an answer has used up its tokens. The store keeps only text, so they are counted.

    A language model is the first of a model's sources to have a tokenizer. An endpoint has none,
    and its reply is refused if it is cut. vec2text and users' classes need not take our limit, and
    KeyLLM has its own. A model that has left the cache is not fetched again for a mark.
    """
    from tokenizers import Tokenizer

    is_limited = isinstance(model, Model) and not isinstance(model, Vec2TextSpace | OwnClass)
    is_limited = is_limited and all(map(is_at_hand, cast(Model, model).known_sources()))
    sources = filter(is_at_hand, cast(Model, model).sources()) if is_limited else ()
    own = getattr(model, "max_new_tokens", None)
    files = (locate(*source) / "tokenizer.json" for source in sources if not source.files)
    if not (file := next(filter(Path.is_file, files), None)):
        return lambda text, budget: False
    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_truncation()
    tokenizer.no_padding()

    def is_reached(text: str, budget: int) -> bool:
        # A model may spell a word in more tokens than the tokenizer does, so a text that ends in
        # the middle of a sentence may fall a twentieth short.
        share = 1 if text.endswith((".", "!", "?")) else 0.95
        return len(tokenizer.encode(text, add_special_tokens=False)) >= share * (own or budget)

    return is_reached


def with_cuts(decodes: pd.DataFrame) -> pd.DataFrame:
    """With the column `cut`, which the authors' decodes and earlier releases' bundles lack."""
    return decodes if "cut" in decodes else decodes.assign(cut=False)


def _shareable(generations: pd.DataFrame, plan: Path) -> pd.DataFrame:
    """Without the passages of licensed texts, since bundles and reports are made from it."""
    if not read_notes(plan).get("licensed") or generations.empty:
        return generations
    text, raw = generations["text"], generations["raw"]
    cut = withheld(generations[_TEXTS].to_numpy().ravel(), read_texts(plan))
    is_cut = (text.map(cut) != text) & (text == raw.str.strip())
    digests = text.map(text_digest).where(is_cut, "")
    return generations.assign(**{c: generations[c].map(cut) for c in _TEXTS}, **{_WHOLE: digests})


def whole_texts(generations: pd.DataFrame) -> pd.Series:
    """The column `text`, with the passages put back from the store, to be scored."""
    texts = generations["text"].copy()
    if _WHOLE in generations:
        for row, key in generations.loc[generations[_WHOLE] != "", "key"].items():
            (artefact := STORE.at("generations", key)).require_sound()
            texts[row] = read_json(artefact.folder / TEXT).strip()
    return texts


def write_table(frame: pd.DataFrame, path: Path, **notes: object) -> None:
    """A Parquet file whose `attrs` hold its format and the notes, which must be JSON."""
    frame.attrs = {"format": FORMAT, **notes}
    with atomic(path) as temporary:
        frame.to_parquet(temporary, index=False)
