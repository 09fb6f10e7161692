"""SPECTER2 through the adapters library, in the environment of specter2.txt."""

from typing import Any

from worker_loop import in_batches, serve

BATCH_SIZE = 32
PROBE = "Attention is all you need[SEP]We propose a network architecture based on attention."


class Specter2:
    def __init__(self, model: str, adapter: str | None, device: str) -> None:
        import adapters
        from transformers import AutoModel, AutoTokenizer

        self._tokenizer = AutoTokenizer.from_pretrained(model)
        self._model = AutoModel.from_pretrained(model).to(device).eval()
        if adapter is None:
            return
        without_adapter = self.embed([PROBE])
        adapters.init(self._model)
        loading: dict[str, list[str]] = {}
        name = self._model.load_adapter(
            adapter, with_head=False, set_active=True, loading_info=loading
        )
        # The adapter's new modules start on the CPU, in training mode.
        self._model.to(device).eval()

        # The library's warning that no adapter is active also appears in a correct load.
        if loading["missing_keys"]:
            raise ValueError(f"the adapter in {adapter} lacks {loading['missing_keys'][0]}")
        active = self._model.active_adapters
        if active is None or active.flatten() != {name}:
            raise ValueError(f"the adapter in {adapter} is not active")
        if abs(self.embed([PROBE]) - without_adapter).max() < 1e-4:
            raise ValueError(f"the adapter in {adapter} leaves the base model's vectors unchanged")

    def embed(self, texts: list[str], max_tokens: int | None = None) -> Any:
        import torch

        positions = self._model.config.max_position_embeddings

        def first_token(batch: list[str]) -> torch.Tensor:
            tokens = self._tokenizer(
                batch,
                padding=True,
                truncation=True,
                max_length=min(max_tokens or positions, positions),
                return_token_type_ids=False,
                return_tensors="pt",
            ).to(self._model.device)
            # A copy, or each batch's hidden states would stay in memory.
            return self._model(**tokens).last_hidden_state[:, 0].to("cpu", copy=True)

        with torch.no_grad():
            return torch.cat(in_batches(first_token, texts, BATCH_SIZE)).numpy()


if __name__ == "__main__":
    serve(Specter2)
