"""A frozen causal language model with its tokenizer, and the one greedy decoder."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakValueDictionary

import torch
from torch import Tensor, nn

from doc2lora_lab.errors import InputError
from doc2lora_lab.models import hub
from doc2lora_lab.models.batching import pad, run_batches
from doc2lora_lab.models.devices import choose_device, choose_dtype
from doc2lora_lab.models.protocols import Message

Prompt = Sequence[int] | Tensor
"""Token ids, or input embeddings [T, H]."""


class RowHooks(Protocol):
    """Hooks that treat each row of a batch differently."""

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows of the current batch."""
        ...


Steer = Callable[[list[int]], AbstractContextManager[RowHooks]]
"""Attaches the hooks for a batch, given the indices of its prompts."""

_loaded: "WeakValueDictionary[tuple[object, ...], LanguageModel]" = WeakValueDictionary()


class LanguageModel:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model.eval().requires_grad_(False), tokenizer
        self.device: torch.device = model.device
        self.dtype: torch.dtype = model.dtype
        ends = model.generation_config.eos_token_id
        ends = tokenizer.eos_token_id if ends is None else ends
        self.end_ids: list[int] = [ends] if isinstance(ends, int) else list(ends or [])
        # transformers 5 renamed the argument along the way.
        renamed = "cache" in inspect.signature(model.forward).parameters
        self._cache_argument = "cache" if renamed else "past_key_values"

    @classmethod
    def load(
        cls,
        name: str | Path,
        device: str | torch.device = "auto",
        dtype: str | torch.dtype = "auto",
    ) -> "LanguageModel":
        """The model at a path or hub name. Whoever asks while it is in use gets the same one."""
        from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

        folder, device = hub.locate(name).resolve(), choose_device(device)
        dtype = choose_dtype(dtype, device)
        if (loaded := _loaded.get((folder, device, dtype))) is None:
            if not (folder / "config.json").is_file():
                raise InputError(f"{folder} is not a model folder: it has no config.json.")
            # Gemma-2 caps its attention logits, which only eager attention does.
            capped = getattr(AutoConfig.from_pretrained(folder), "attn_logit_softcapping", None)
            model = AutoModelForCausalLM.from_pretrained(
                folder,
                dtype=dtype,
                device_map=device,
                attn_implementation="eager" if capped else None,
            )
            loaded = cls(model, AutoTokenizer.from_pretrained(folder))
            _loaded[folder, device, dtype] = loaded
        return loaded

    @property
    def blocks(self) -> nn.ModuleList:
        return self.model.base_model.layers

    def modules(self, name: str) -> list[nn.Module]:
        """The same module of every block, such as `mlp.down_proj`."""
        return [block.get_submodule(name) for block in self.blocks]

    def chat_text(self, messages: Sequence[Message]) -> str:
        """A conversation in the tokenizer's template, up to where the reply begins."""
        return self.tokenizer.apply_chat_template(
            list(messages), tokenize=False, add_generation_prompt=True
        )

    def user_turn(self, text: str) -> str:
        return self.chat_text([{"role": "user", "content": text}])

    def tokenize(self, texts: Sequence[str], special_tokens: bool = False) -> list[list[int]]:
        if not texts:
            return []
        return self.tokenizer(list(texts), add_special_tokens=special_tokens, verbose=False)[
            "input_ids"
        ]

    def embeddings(self, prompt: Prompt) -> Tensor:
        """The input of block 0, [T, H]."""
        if isinstance(prompt, Tensor):
            return prompt.to(self.device, self.dtype)
        ids = torch.tensor(prompt, dtype=torch.long, device=self.device)
        return self.model.get_input_embeddings()(ids)

    def generate(
        self, prompts: Sequence[Prompt], max_new_tokens: int, steer: Steer | None = None
    ) -> list[str]:
        """The greedy continuation of each prompt, without special tokens or outer white space."""
        return [
            self.tokenizer.decode(
                [token for token in ids if token not in self.end_ids], skip_special_tokens=True
            ).strip()
            for ids in self.generate_ids(prompts, max_new_tokens, steer)
        ]

    @torch.no_grad()
    def generate_ids(
        self, prompts: Sequence[Prompt], max_new_tokens: int, steer: Steer | None = None
    ) -> list[list[int]]:
        """New tokens, the end token included. The model's sampling settings are never read."""

        def decode(rows: list[int]) -> list[list[int]]:
            with steer(rows) if steer else nullcontext() as hooks:
                return self._greedy([prompts[row] for row in rows], max_new_tokens, hooks)

        lengths = [len(prompt) + max_new_tokens for prompt in prompts]
        replies: dict[int, list[int]] = {}
        for rows, ids in run_batches(decode, lengths, 32_768):
            replies.update(zip(rows, ids, strict=True))
        return [replies[row] for row in range(len(prompts))]

    def _greedy(
        self, prompts: Sequence[Prompt], max_new_tokens: int, hooks: RowHooks | None
    ) -> list[list[int]]:
        from transformers import DynamicCache

        inputs, mask = pad([self.embeddings(prompt) for prompt in prompts], "left")
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        cache = DynamicCache(config=self.model.config)
        replies: list[list[int]] = [[] for _ in prompts]
        running = replies
        for _ in range(max_new_tokens):
            logits = self.model(
                inputs_embeds=inputs,
                attention_mask=mask,
                position_ids=positions,
                use_cache=True,
                logits_to_keep=1,
                **{self._cache_argument: cache},
            ).logits
            tokens = logits.argmax(-1)
            for reply, token in zip(running, tokens[:, 0].tolist(), strict=True):
                reply.append(token)
            unfinished = [row for row, reply in enumerate(running) if reply[-1] not in self.end_ids]
            if not unfinished:
                break
            if len(unfinished) < len(running):
                running = [running[row] for row in unfinished]
                rows = torch.tensor(unfinished, device=self.device)
                tokens, mask, positions = tokens[rows], mask[rows], positions[rows]
                cache.batch_select_indices(rows)
                if hooks:
                    hooks.keep(rows)
            inputs = self.model.get_input_embeddings()(tokens)
            mask = nn.functional.pad(mask, (0, 1), value=True)
            positions = positions[:, -1:] + 1
        return replies
