"""A frozen causal language model with its tokenizer."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import torch
from jinja2 import TemplateError
from torch import Tensor, nn
from transformers import AutoModelForCausalLM

from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.models import hub, pretrained
from doc2lora_lab.models.batching import pad, run_batches
from doc2lora_lab.models.decoding import RowHooks, batch_limits, greedy
from doc2lora_lab.models.devices import choose_device, choose_dtype, send
from doc2lora_lab.models.long_texts import opening
from doc2lora_lab.models.protocols import Message
from doc2lora_lab.models.vocabularies import warn_of_other_ids

Prompt = Sequence[int] | Tensor
"""Token ids, or input embeddings [T, H]."""

Steer = Callable[[list[int]], AbstractContextManager[RowHooks]]
"""Attaches the hooks for a batch, given the indices of its prompts."""

# Written out, because Gemma's own template refuses a system message.
_AFTER_EMPTY_SYSTEM_MESSAGE = {
    "gemma2": "<bos><start_of_turn>user\n\n\n{}<end_of_turn>\n<start_of_turn>model\n",
    "mistral": "<s> [INST] \n\n{} [/INST]",
}

_in_use: "WeakValueDictionary[tuple[object, ...], LanguageModel]" = WeakValueDictionary()


class _Enough(Exception):
    """Ends a forward pass whose remaining blocks nobody needs."""


class LanguageModel:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model.eval().requires_grad_(False), tokenizer
        self.device: torch.device = model.device
        self.dtype: torch.dtype = model.dtype
        ends = model.generation_config.eos_token_id
        ends = tokenizer.eos_token_id if ends is None else ends
        self.end_ids: list[int] = [ends] if isinstance(ends, int) else list(ends or [])

    @classmethod
    def load(
        cls,
        name: str | Path,
        device: str | torch.device = "auto",
        dtype: str | torch.dtype = "auto",
        change: Callable[["LanguageModel"], None] | None = None,
    ) -> "LanguageModel":
        """The model at a path or hub name, after `change` has been made to its weights.

        Whoever asks for the same while it is in use shares it.
        """
        folder, device = hub.locate(name).resolve(), choose_device(device)
        dtype = choose_dtype(dtype, device)
        key = (folder, device, dtype, change)
        if (loaded := _in_use.get(key)) is None:
            # Gemma-2 caps its attention logits, which sdpa cannot do.
            capped = getattr(pretrained.read_config(folder), "attn_logit_softcapping", None)
            attention = "eager" if capped else None
            loaded = cls(
                *pretrained.read_model(
                    AutoModelForCausalLM, folder, device, dtype, attn_implementation=attention
                )
            )
            warn_of_other_ids(loaded.model.config, loaded.tokenizer)
            if change:
                change(loaded)
            _in_use[key] = loaded
        return loaded

    @property
    def blocks(self) -> nn.ModuleList:
        return self.model.base_model.layers

    def modules(self, name: str) -> list[Any]:
        """The same module of every block, such as `mlp.down_proj`."""
        return [block.get_submodule(name) for block in self.blocks]

    def chat_text(self, messages: Sequence[Message]) -> str:
        """A conversation in the tokenizer's template, up to where the reply begins."""
        try:
            # A model that can think aloud first would spend a label's few tokens on that.
            return self.tokenizer.apply_chat_template(
                list(messages), tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except (TemplateError, ValueError) as error:
            raise InputError(
                f"{self.tokenizer.name_or_path} cannot take this conversation "
                f"({first_line(error)}). Choose an instruction-tuned model that can."
            ) from error

    def user_turn(self, text: str) -> str:
        return self.chat_text([{"role": "user", "content": text}])

    def user_turn_after_empty_system(self, text: str) -> str:
        """The form that Sakana AI's hypernetworks were trained with."""
        if form := _AFTER_EMPTY_SYSTEM_MESSAGE.get(self.model.config.model_type):
            return form.format(text)
        return self.chat_text(
            [{"role": "system", "content": ""}, {"role": "user", "content": text}]
        )

    def tokenize(
        self, texts: Sequence[str], special_tokens: bool = False, limit: int | None = None
    ) -> list[list[int]]:
        """The ids of each text, or the first `limit` of them."""
        if not texts:
            return []
        read = [opening(text, limit) if limit else text for text in texts]
        encoded = self.tokenizer(read, add_special_tokens=special_tokens, verbose=False)
        return [ids[:limit] for ids in encoded["input_ids"]]

    def tokenize_prompts(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each prompt. A far too long one is refused before it is tokenised."""
        limit = getattr(self.model.config, "max_position_embeddings", None)
        if limit and (longest := max(texts, key=len, default="")) != opening(longest, limit):
            raise InputError(
                f"{self.model.name_or_path} takes {limit:,} tokens at most, but was given "
                f"{len(longest):,} characters. Shorten the text, as with `abstract_chars`."
            )
        return self.tokenize(texts)

    def embeddings(self, prompt: Prompt) -> Tensor:
        """The input of block 0, [T, H]."""
        if isinstance(prompt, Tensor):
            return send(prompt, self.device).to(self.dtype)
        ids = send(torch.tensor(prompt, dtype=torch.long), self.device)
        return self.model.get_input_embeddings()(ids)

    def read(
        self, texts: Sequence[Prompt], last_block: int, visit: Callable[[int, Tensor], None]
    ) -> Tensor:
        """Show `visit` the input [n, T, H] of each block up to `last_block`, which is not run.

        Returns the mask of real tokens. The padding is on the right, where causal attention
        never looks, so the model needs no mask and takes its fastest kernel.
        """

        def before(index: int, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            visit(index, inputs[0])
            if index == last_block:
                raise _Enough

        self._check_fits(max(map(len, texts)))
        inputs, mask = pad([self.embeddings(text) for text in texts], "right")
        with ExitStack() as hooks, suppress(_Enough):
            for index, block in enumerate(self.blocks):
                hooks.enter_context(block.register_forward_pre_hook(partial(before, index)))
            self.model.base_model(inputs_embeds=inputs, use_cache=False)
        return mask

    def generate(
        self, prompts: Sequence[Prompt], max_new_tokens: int, steer: Steer | None = None
    ) -> list[str]:
        """The greedy continuation of each prompt, without special tokens."""
        return [
            self.tokenizer.decode(
                [token for token in ids if token not in self.end_ids], skip_special_tokens=True
            )
            for ids in self.generate_ids(prompts, max_new_tokens, steer)
        ]

    @torch.no_grad()
    def generate_ids(
        self, prompts: Sequence[Prompt], max_new_tokens: int, steer: Steer | None = None
    ) -> list[list[int]]:
        """The new tokens after each prompt, the end token included."""

        def decode(rows: list[int]) -> list[list[int]]:
            inputs = [self.embeddings(prompts[row]) for row in rows]
            with steer(rows) if steer else nullcontext() as hooks:
                return greedy(self.model, inputs, max_new_tokens, self.end_ids, hooks)

        if max_new_tokens < 1:
            raise InputError(f"max_new_tokens must be at least 1, not {max_new_tokens}.")
        lengths = [len(prompt) + max_new_tokens for prompt in prompts]
        self._check_fits(max(lengths, default=0))
        replies: dict[int, list[int]] = {}
        for rows, ids in run_batches(decode, lengths, *batch_limits(self.model)):
            replies.update(zip(rows, ids, strict=True))
        return [replies[row] for row in range(len(prompts))]

    def _check_fits(self, tokens: int) -> None:
        limit = getattr(self.model.config, "max_position_embeddings", tokens)
        if tokens > limit:
            raise InputError(
                f"{self.model.name_or_path} takes {limit:,} tokens at most, a reply included, "
                f"but was given {tokens:,}. Shorten the text or lower the token limit."
            )
