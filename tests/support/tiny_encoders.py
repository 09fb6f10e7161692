"""Tiny random encoders of the real architectures, generated without the network.

`specter2` and `vec2text` need their libraries, so they rerun this file in the worker's environment.
`stand_in_python` serves tests that cannot afford those environments.
"""

import json
import string
import subprocess
import sys
from pathlib import Path

WIDTH = 16
POSITIONS = 96
PROMPTS = {"query": "task: search | query: ", "document": "title: none | text: "}
TEXTS = ["spin glasses[SEP]replica symmetry breaks", "dark matter", "a b c " * 60, "qed"]
_SHAPE = {
    "hidden_size": WIDTH,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "max_position_embeddings": POSITIONS,
    "initializer_range": 0.3,
}


def plain_encoder(folder, architecture="bert"):
    """A transformers folder: `bert`, `mpnet`, `gte`, `t5` or `gemma3`."""
    import torch
    import transformers as tf

    tokenizer = _tokenizer(architecture)
    shape = {**_SHAPE, "vocab_size": len(tokenizer), "pad_token_id": 1}
    torch.manual_seed(0)
    if architecture == "t5":
        model = tf.T5EncoderModel(_t5_config(WIDTH))
    elif architecture == "gemma3":
        attention = {"num_key_value_heads": 1, "head_dim": 8, "use_bidirectional_attention": True}
        model = tf.Gemma3TextModel(tf.Gemma3TextConfig(**shape, **attention))
    else:
        model = tf.AutoModel.from_config(tf.AutoConfig.for_model(architecture, **shape))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


def sentence_encoder(folder, architecture="bert", *, pooling="mean", normalize=True):
    """A sentence-transformers folder laid out as those on the hub are, with `PROMPTS`."""
    folder = plain_encoder(folder, architecture)
    parts = {"Transformer": "", "Pooling": "1_Pooling"}
    if normalize:
        parts["Normalize"] = "2_Normalize"
    files = {
        "modules.json": [
            {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for i, (kind, path) in enumerate(parts.items())
        ],
        "1_Pooling/config.json": {
            "word_embedding_dimension": WIDTH,
            "pooling_mode_cls_token": pooling == "cls",
            "pooling_mode_mean_tokens": pooling == "mean",
        },
        "config_sentence_transformers.json": {"prompts": PROMPTS},
    }
    (folder / "1_Pooling").mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def specter2(folder, python):
    """The settings of a specter2 space. `expected.json` has the library's vectors of `TEXTS`."""
    _rerun(python, "specter2", folder)
    return {role: str(folder / role) for role in ("model", "adapter")}


def vec2text(folder, python):
    """The settings of a vec2text space. `expected.json` has the library's results for `TEXTS`."""
    _rerun(python, "vec2text", folder)
    roles = ("model", "corrector", "embedder", "base_model")
    return {role: str(folder / role) for role in roles} | {"steps": 1}


def stand_in_python(folder):
    """An executable to give as `python`. It runs `_StandIn` in place of any worker."""
    path = Path(folder) / "stand-in-python"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -P "{__file__}" stand-in "$1"\n')
    path.chmod(0o755)
    return path


def stand_in_models(folder):
    """A folder to name as every model and adapter of a stand-in worker, which reads none."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "adapter_config.json", "pytorch_adapter.bin"):
        (Path(folder) / name).write_text("{}")
    return Path(folder)


class _StandIn:
    """Counts words by their hash, and decodes a point as its largest coordinates."""

    def __init__(self, **settings):
        print("done")  # Libraries print, and the protocol has to bear it.

    def embed(self, texts, max_tokens):
        from zlib import crc32

        import numpy as np

        counts = np.full((len(texts), 64), 0.01, dtype=np.float32)
        for row, text in zip(counts, texts, strict=True):
            for word in text.lower().replace("[sep]", " ").split()[:max_tokens]:
                row[crc32(word.encode()) % len(row)] += 1
        return counts

    def decode(self, points):
        return [" ".join(f"w{i}" for i in (-point).argsort(kind="stable")[:3]) for point in points]


def _rerun(python, job, folder):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([python, "-P", __file__, job, folder], check=True, cwd=folder)


def _tokenizer(architecture):
    """One token a character, so that a test can count tokens."""
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    letters = string.ascii_lowercase + string.digits
    names = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *letters, *string.punctuation]
    names += [f"##{letter}" for letter in letters]
    core = Tokenizer(models.WordPiece({n: i for i, n in enumerate(names)}, unk_token="[UNK]"))
    core.normalizer = normalizers.Lowercase()
    core.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    core.decoder = decoders.WordPiece()
    core.post_processor = processors.TemplateProcessing(
        single="$A [SEP]" if architecture == "t5" else "[CLS] $A [SEP]",
        special_tokens=[("[CLS]", 2), ("[SEP]", 3)],
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=core,
        unk_token="[UNK]",
        pad_token="[PAD]",
        cls_token="[CLS]",
        model_input_names=["input_ids", "attention_mask"],
        **{"eos_token" if architecture == "t5" else "sep_token": "[SEP]"},
    )


def _t5_config(width):
    from transformers import T5Config

    ids = {"pad_token_id": 1, "decoder_start_token_id": 1, "eos_token_id": 3}
    size = len(_tokenizer("t5"))
    return T5Config(
        vocab_size=size, d_model=width, d_kv=8, d_ff=16, num_layers=1, num_heads=2, **ids
    )


def _write_specter2(folder):
    import torch
    from adapters import AutoAdapterModel

    plain_encoder(folder / "model")
    model, tokenizer = AutoAdapterModel.from_pretrained(folder / "model"), _tokenizer("bert")

    @torch.no_grad()
    def vectors():
        cut = {"truncation": True, "max_length": POSITIONS, "return_tensors": "pt"}
        states = [model.eval().bert(**tokenizer(text, **cut))[0] for text in TEXTS]
        return [state[0, 0].tolist() for state in states]

    expected = {"base": vectors()}
    model.add_adapter("[PRX]", config="seq_bn[reduction_factor=2]", set_active=True)
    weights = [weight for name, weight in model.named_parameters() if "[PRX]" in name]
    for weight in weights:
        torch.nn.init.normal_(weight, std=0.5)
    model.save_adapter(str(folder / "adapter"), "[PRX]", with_head=False)
    expected["adapted"] = vectors()
    for weight in weights:
        torch.nn.init.zeros_(weight)
    model.save_adapter(str(folder / "idle_adapter"), "[PRX]", with_head=False)
    return expected


def _write_vec2text(folder):
    from unittest.mock import patch

    import torch
    import transformers
    import vec2text as library

    torch.manual_seed(0)
    # The corrector insists on vectors of 768 values.
    gtr = transformers.T5EncoderModel(_t5_config(768)).eval()
    base_config = _t5_config(WIDTH)
    base_config.tie_word_embeddings = False  # A random tied T5 only repeats its first token.
    base = transformers.T5ForConditionalGeneration(base_config)
    tokenizer = _tokenizer("t5")
    for name, model in {"embedder": gtr, "base_model": base}.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)

    config = library.models.config.InversionConfig(
        model_name_or_path=str(folder / "base_model"),
        embedder_model_name="gtr_base",
        max_seq_length=8,
        num_repeat_tokens=2,
        embedder_no_grad=True,
        use_frozen_embeddings_as_input=True,
        embedder_model_api=None,
        embeddings_from_layer_n=None,
        embedder_fake_with_zeros=False,
        encoder_dropout_disabled=False,
        decoder_dropout_disabled=False,
        use_lora=False,
        corrector_ignore_hypothesis_embedding=False,
    )
    loader = "vec2text.models.inversion.load_embedder_and_tokenizer"
    with patch(loader, return_value=(gtr.encoder, tokenizer)), patch("evaluate.load"):
        inverter = library.models.InversionModel(config).eval()
        corrector = library.models.CorrectorEncoderModel(config).eval()
        config.model_name_or_path = "t5-base"  # As released: a name, which the worker must replace.
        inverter.save_pretrained(folder / "model", safe_serialization=False)
        corrector.save_pretrained(folder / "corrector", safe_serialization=False)
        trainer = library.load_corrector(inverter, corrector)
    with torch.no_grad():
        cut = {"truncation": True, "max_length": 128, "return_tensors": "pt"}
        tokens = [tokenizer(text, **cut).to(trainer.args.device) for text in TEXTS]
        vectors = [gtr(**one).last_hidden_state.mean(dim=1) for one in tokens]
        texts = [library.invert_embeddings(vector, trainer, num_steps=1)[0] for vector in vectors]
    return {"vectors": torch.cat(vectors).tolist(), "texts": texts}


if __name__ == "__main__":
    job, path = sys.argv[1], Path(sys.argv[2])
    if job == "stand-in":
        sys.path.insert(0, str(path.parent))
        from worker_loop import serve

        serve(_StandIn)
    else:
        write = {"specter2": _write_specter2, "vec2text": _write_vec2text}[job]
        (path / "expected.json").write_text(json.dumps(write(path)))
