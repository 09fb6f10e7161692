"""GTR vectors and their inversion by the vec2text package, in the environment of vec2text.txt."""

import os
from typing import Any
from unittest.mock import patch

from worker_loop import in_batches, serve

BATCH_SIZE = 32
MAX_TOKENS = 128


class Vec2Text:
    def __init__(
        self, model: str, corrector: str, embedder: str, base_model: str, steps: int, device: str
    ) -> None:
        # vec2text wraps its models in Trainers, which choose a device and may start a run log.
        os.environ.update(ACCELERATE_USE_CPU=str(device == "cpu"), WANDB_MODE="disabled")
        import vec2text
        from transformers import AutoTokenizer, T5EncoderModel

        gtr = T5EncoderModel.from_pretrained(embedder).encoder
        # It would fetch GTR by a fixed hub name, and download metrics that inversion never uses.
        with (
            patch(
                "vec2text.models.inversion.load_embedder_and_tokenizer",
                return_value=(gtr, AutoTokenizer.from_pretrained(embedder)),
            ),
            patch("evaluate.load"),
        ):
            self._corrector = vec2text.load_corrector(
                _load(vec2text.models.InversionModel, model, base_model),
                _load(vec2text.models.CorrectorEncoderModel, corrector, base_model),
            )
        self._steps, self._device = steps, self._corrector.args.device
        if self._device.type != device:
            raise ValueError(f"this environment's torch cannot use the device {device}")

    def embed(self, texts: list[str], max_tokens: int | None = None) -> Any:
        import torch

        def mean_state(batch: list[str]) -> torch.Tensor:
            tokens = self._corrector.embedder_tokenizer(
                batch,
                padding=True,
                truncation=True,
                max_length=min(max_tokens or MAX_TOKENS, MAX_TOKENS),
                return_tensors="pt",
            ).to(self._device)
            return self._corrector.get_frozen_embeddings(tokens.input_ids, tokens.attention_mask)

        return torch.cat(in_batches(mean_state, texts, BATCH_SIZE)).cpu().numpy()

    def decode(self, points: Any) -> list[str]:
        import torch
        import vec2text

        def invert(batch: torch.Tensor) -> list[str]:
            return vec2text.invert_embeddings(batch, self._corrector, num_steps=self._steps)

        with torch.no_grad():
            batches = in_batches(invert, torch.from_numpy(points).to(self._device), BATCH_SIZE)
        return [text for batch in batches for text in batch]


def _load(architecture: Any, folder: str, base_model: str) -> Any:
    config = architecture.config_class.from_pretrained(folder)
    config.model_name_or_path = base_model
    model, loading = architecture.from_pretrained(folder, config=config, output_loading_info=True)
    # Tied T5 weights may be absent from a sound checkpoint; these layers may not.
    if any(key.startswith("embedding_transform") for key in loading["missing_keys"]):
        raise ValueError(f"{folder} does not hold the weights of a {architecture.__name__}")
    return model


if __name__ == "__main__":
    serve(Vec2Text)
