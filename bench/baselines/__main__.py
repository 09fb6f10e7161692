"""Compares prompts and small models for the in-context and KeyLLM baselines, on other papers than
the default run's: `python -m bench.baselines HEP_TH.parquet`.

A group is ten hep-th papers whose abstracts use its name. A label is right if it is nearer to that
name than to any other group's. Of the candidates for one method, the most often right is taken.
"""

import sys
import time
from collections.abc import Iterator
from typing import Any

import pandas as pd

from doc2lora_lab.methods.cleanup import clean
from doc2lora_lab.methods.requests import Paper
from doc2lora_lab.models.text_encoder import TextEncoder
from doc2lora_lab.settings.labeling import LABEL_PROMPT
from doc2lora_lab.settings.loading import load_settings

NAMES = [
    *("black hole entropy", "noncommutative geometry", "inflation", "matrix model"),
    *("Casimir energy", "mirror symmetry", "tachyon condensation", "quantum Hall effect"),
    *("magnetic monopole", "quantum group", "finite temperature", "supersymmetry breaking"),
]
_SMALL, _LARGER = (
    {"kind": "local", "model": f"HuggingFaceTB/SmolLM2-{size}-Instruct"}
    for size in ("135M", "360M")
)
_TOPIC = "What specific research topic do these papers share? Reply with a short phrase."
_NAME = (
    "In 2 to 4 words, name the specific topic that all of these documents are about. "
    "Reply with only the topic name."
)
_ASKED = {"members": 10, "max_new_tokens": 28, "cleanup": "sentence"}
_READINGS: dict[str, dict[str, Any]] = {
    "abstracts, the paper's prompt": {"abstract_chars": 600, "one_line": True},
    "abstracts, asked to name the topic": {
        "abstract_chars": 600,
        "one_line": True,
        "prompt": _NAME,
    },
    "titles, the paper's prompt": {"template": "{title}"},
    "titles, asked for the topic": {"template": "{title}", "prompt": _TOPIC},
}


def candidates() -> Iterator[tuple[str, dict[str, Any]]]:
    """In-context also writes every mixture, for which the larger model would take too long."""
    for name, reading in _READINGS.items():
        experiments = {"labeling": _ASKED | reading}
        yield (
            f"In-context, {name}",
            {"kind": "in_context", "chat": _SMALL, "experiments": experiments},
        )
    for chat in (_SMALL, _LARGER):
        yield f"KeyLLM, {chat['model']}", {"kind": "keyllm", "chat": chat, "max_new_tokens": 48}


def main(path: str) -> None:
    papers = pd.read_parquet(path, columns=["id", "title", "abstract"])
    groups = [
        papers[papers["abstract"].str.contains(name)].sample(10, random_state=0) for name in NAMES
    ]
    encoder = TextEncoder.load("sentence-transformers/all-MiniLM-L6-v2")
    names = encoder.embed(NAMES).flatten(1)
    for name, entry in candidates():
        corpora, spaces = {"c": {"source": {"kind": "motor_learning"}}}, {"s": {"kind": "d2l"}}
        settings = load_settings({"corpora": corpora, "spaces": spaces, "methods": {"m": entry}})
        builder = settings.builder("m", "labeling", prompt=LABEL_PROMPT, max_new_tokens=16)
        members = [[Paper(*row) for row in g.to_numpy()[: builder.members]] for g in groups]
        method: Any = settings.methods["m"]
        started = time.process_time()
        answers = method.load("cpu").generate([builder.request(builder.group(m)) for m in members])
        labels = [clean(answer, builder.cleanup) or "." for answer in answers]
        seconds = time.process_time() - started
        nearest = (encoder.embed(labels).flatten(1) @ names.T).argmax(1).tolist()
        right = sum(found == own for own, found in enumerate(nearest))
        print(
            f"{name}: {right} of {len(NAMES)} right, {seconds:.0f} s of CPU. {labels}", flush=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
