"""Embedding abstracts with the released Doc-to-LoRA architecture."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer

from bench import inputs
from bench.comparison import DisagreementError, Measurement, Work
from bench.language_model_row import LanguageModelRow
from bench.plain_d2l import PlainHypernetwork
from doc2lora_lab.models.d2l.perceiver import PerceiverSizes
from doc2lora_lab.models.pretrained import read_config
from doc2lora_lab.store.files import read_json, write_json

_MAX_TOKENS = 2048
_BASELINE_BATCH = 8


class Embedding(LanguageModelRow):
    work = "D2L embedding of abstracts"
    against = "padded batches in file order, stacked hidden states, head computed"
    target = 1.5

    def prepare(self) -> None:
        super().prepare()
        count = 2 if self.quick else 1024 if self.random_qwen else 32
        texts = inputs.sample_texts(inputs.default_corpus(self.folder), count)
        write_json(self.folder / "texts.json", list(texts.values()))

    @property
    def texts(self) -> list[str]:
        return read_json(self.folder / "texts.json")

    def ours(self) -> Work:
        model, texts = self.random_doc2lora(), self.texts
        model.embed(["A warm-up."])
        return lambda: model.embed(texts, _MAX_TOKENS).numpy()

    def baseline(self) -> Work:
        model, tokenizer = self.plain_model()
        # The last block is never read. Without it, the last state has the final norm it needs.
        body = model.base_model
        body.layers = body.layers[:-1]
        hypernetwork = PlainHypernetwork(self.random_hypernetwork(), self.device, self.dtype)

        @torch.inference_mode()
        def embed(texts: Sequence[str]) -> np.ndarray:
            batch = _tokenize(tokenizer, texts, padding=True, return_tensors="pt").to(self.device)
            states = body(**batch, output_hidden_states=True, use_cache=False).hidden_states
            z, _ = hypernetwork(torch.stack(states, 1), batch["attention_mask"].bool())
            return z.cpu().numpy()

        embed(["A warm-up."])
        texts, size = self.texts, _BASELINE_BATCH
        return lambda: np.concatenate(
            [embed(texts[start : start + size]) for start in range(0, len(texts), size)]
        )

    def agreement(self, ours: np.ndarray, baseline: np.ndarray) -> str:
        cosines = (ours * baseline).sum(-1)
        # Random weights put all papers close together, so a high cosine alone would prove little.
        own, theirs = (z.reshape(len(z), -1) - z.mean(0).ravel() for z in (ours, baseline))
        nearest = torch.cdist(torch.from_numpy(own), torch.from_numpy(theirs)).argmin(1).numpy()
        texts = np.array(self.texts)
        if not cosines.mean() > 0.99 or (texts[nearest] != texts).any():
            raise DisagreementError(
                f"the mean cosine is {cosines.mean():.4f}, and {(texts[nearest] != texts).sum()} "
                "points are nearest to another paper's."
            )
        return f"The rows' mean cosine is {cosines.mean():.5f}, and each point is nearest its own."

    def remarks(self, ours: Measurement, baseline: Measurement) -> list[str]:
        config, tokenizer = read_config(self.base), AutoTokenizer.from_pretrained(self.base)
        lengths = [len(ids) for ids in _tokenize(tokenizer, self.texts)["input_ids"]]
        sizes = PerceiverSizes(
            config.num_hidden_layers, config.hidden_size, **self.hypernetwork_sizes
        )
        rate = sum(flops(config, sizes, length) for length in lengths) / ours.seconds
        peak = matrix_rate(self.device, self.dtype, 256 if self.quick else None)
        share, memory = rate / peak, ours.memory / max(baseline.memory, 1)
        wanted = 0.75 if self.device == "cpu" else 0.5

        def verdict(met: bool) -> str:
            return "not judged" if self.quick else "met" if met else "missed"

        return [
            f"{len(lengths):,} papers of {np.mean(lengths):.0f} tokens on average, on "
            f"{self.setting}: {len(lengths) / ours.seconds:.3g} a second.",
            f"Working memory is {memory:.0%} of the baseline's, in batches of {_BASELINE_BATCH} "
            f"(target a third, {verdict(memory <= 1 / 3)}).",
            f"Products on real tokens run at {rate / 1e9:,.0f} GFLOP/s, {share:.0%} of the "
            f"{peak / 1e9:,.0f} of one large product (target {wanted:.0%}, "
            f"{verdict(share >= wanted)}).",
        ]


def flops(config: Any, sizes: PerceiverSizes, tokens: int) -> int:
    """The matrix products that our embedding of one text needs, with no padding."""
    hidden, d, heads = config.hidden_size, sizes.channels, config.num_attention_heads
    attention = 2 * hidden * config.head_dim * (heads + config.num_key_value_heads)
    block = attention + 3 * hidden * config.intermediate_size + heads * config.head_dim * tokens
    projection = 4 * hidden * (2 * hidden + d)

    def perceiver_block(queries: int, context: int) -> int:
        return queries * (4 * 2048 * d + 12 * d * d + 2 * 16 * d * context)

    layer = (
        tokens * projection
        + sizes.blocks * perceiver_block(sizes.queries, tokens)
        + perceiver_block(sizes.rank, sizes.queries)
        + sizes.pre_head_layers * sizes.rank * 8 * d * d
    )
    return 2 * ((sizes.layers - 1) * tokens * block + sizes.layers * layer)


def matrix_rate(device: str, dtype: torch.dtype, size: int | None = None) -> float:
    """FLOP/s of torch's product of two large square matrices, at the best of twenty."""
    size = size or (2048 if device == "cpu" else 8192)
    a, b = torch.randn(2, size, size, device=device, dtype=dtype)
    times = []
    for _ in range(20):
        start = time.perf_counter()
        (a @ b.T)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * size**3 / min(times)


def _tokenize(tokenizer: Any, texts: Sequence[str], **options: Any) -> Any:
    turns = [[{"role": "user", "content": text}] for text in texts]
    return tokenizer.apply_chat_template(
        turns, add_generation_prompt=True, truncation=True, max_length=_MAX_TOKENS, **options
    )
