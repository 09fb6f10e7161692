"""What config/pilot.yaml asks for, in miniature: open corpora, tiny models and an archive."""

import numpy as np
import pandas as pd
from support import made_archive, made_decodes, made_tables, tiny_encoders
from support.runs import PAPER, write_config
from support.tiny_paper import SUBSETS, tiny_spaces, write_signatures

from doc2lora_lab import Doc2Lora
from doc2lora_lab.corpora.sources import s2and
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.methods.cleanup import clean
from doc2lora_lab.models.d2l.prompts import LABEL_PROMPT
from doc2lora_lab.paper.recognition import pacs

SAMPLE = "data/groupc/fidelity/sample.parquet"
_TOKENS = 96
_SPACES = ["d2l", "icae", "t2l", "vec2text", "sbert", "gte", "instructor", "specter"]


def authors_inputs(pairs=2):
    """The files of the archive that the pilot's decoding half reads, but for the mean points."""
    papers = [
        (n, f"Quokka {n}", f"{made_decodes.LICENSED} {' '.join(made_decodes.words(9, n))}.")
        for n in range(80)
    ]
    return {
        **made_decodes.label_files(docs=3),
        **made_decodes.control_files(),
        **made_decodes.pair_files(pairs, 0),
        **made_tables.reference_files(twelfths=(3, 5, 9)),
        SAMPLE: pd.DataFrame(papers, columns=["paper_id", "title", "abstract"]),
    }


def copying(request):
    """A chat model that answers for a mixture by copying the first paper."""
    text = request["messages"][-1]["content"]
    if "[A] " not in text:
        return "Optics"
    return "Blended: " + text.partition("[A] ")[2].partition("\n")[0]


def write_tiny_pilot(folder, endpoint):
    """Returns the config files, and the archive's files. The `endpoint` answers in context."""
    spaces = tiny_spaces(folder, dict.fromkeys(SUBSETS, _TOKENS))
    base, checkpoint = (folder / spaces["d2l"][key] for key in ("base_model", "checkpoint"))
    chat = {"model": str(base), "dtype": "float32"}
    for seed, subset in enumerate(SUBSETS):
        write_signatures(folder / "s2and", subset, seed)
    model = Doc2Lora.load(checkpoint, base, "cpu", "float32")
    files = authors_inputs() | _authors_files(folder, model)
    config = {
        "max_tokens": _TOKENS,
        "archive": made_archive.write_archive(folder / "authors", files)
        | {"vectors": True, "compare": {"d2l": "qwen3", "sbert": "sbert"}},
        "corpora": {s: {"source": {"folder": f"s2and/{s}"}, "shards": 1} for s in SUBSETS},
        "spaces": {name: spaces[name] for name in _SPACES},
        "methods": {
            "d2l": {"experiments": {"mixing": {"max_tokens": _TOKENS}}},
            "icae": {"experiments": {"mixing": {"max_tokens": _TOKENS}}},
            "t2l": {"experiments": {"mixing": {"max_new_tokens": 8}}},
            "in_context": {"chat": endpoint.settings(dtype="auto")},
            "keyllm": {"chat": dict(chat), "max_new_tokens": 6, "abstract_chars": 40},
        },
        # A random model gives no verdict in words.
        "judges": {"qwen3": chat | {"kind": "logits"}, "flan_t5": dict(chat)},
        "walk": {"scales": [0.9, 0.3], "max_new_tokens": 4},
        "mixing": {
            "pairs": {"count": 2, "min_abstract": 0},
            "weights": 3,
            "max_new_tokens": 8,
            "min_words": 0,
        },
        "prompts": {"midpoints": {"pairs": 2, "max_new_tokens": 6}, "curve_pairs": 1},
        "bootstrap": {"resamples": 20},
    }
    config["archive"]["compare"]["instructor"] = "instructor"  # The archive lacks its vectors.
    return [PAPER.with_name("pilot.yaml"), write_config(folder / "tiny.yaml", config)], files


def _authors_files(folder, model):
    """The model's own outputs, through the Python interface, but for one label and all of SBERT."""
    files = {}
    for subset in SUBSETS:
        s2and.read_s2and(folder / "s2and", read := folder / f"read/{subset}", subset=subset)
        papers = Corpus(read / "corpus.json").read("papers")
        points = model.embed(list(papers["title"] + ". " + papers["abstract"]), _TOKENS)
        ids, start = papers["paper_id"].to_numpy(str), f"data/s2and/proc/{subset}"
        vectors = model.pool(points).flatten(1).half().numpy()
        unrelated = np.random.default_rng(0).normal(size=(len(ids), tiny_encoders.WIDTH))
        files[f"{start}/genes_qwen.npz"] = {"paper_ids": ids, "embeddings": vectors}
        files[f"{start}/sbert.npz"] = {"paper_ids": ids, "vecs": unrelated}
    nodes = [node.code for node in pacs().labelled()]
    means = (points[:30] + points[10:40]) / 2
    answers = model.decode(means, LABEL_PROMPT, 16)
    labels = {node: clean(text, "label") for node, text in zip(nodes, answers, strict=True)}
    _, layers, _, channels = points.shape
    return files | {
        **made_archive.weight_files(layers, channels),
        "data/labels/qwen_fullrank_means.npz": {"nodes": np.array(nodes), "means": means.numpy()},
        "data/labels/qwen_fullrank_field23.json": labels | {"42": "Optics"},
    }
