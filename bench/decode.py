"""Decoding many points: an adapter for each row of a batch, against one adapter at a time."""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from bench import inputs
from bench.comparison import DisagreementError, Measurement, Work
from bench.language_model_row import LanguageModelRow
from doc2lora_lab import Doc2Lora
from doc2lora_lab.models.d2l import small
from doc2lora_lab.models.d2l.prompts import ABSTRACT_PROMPTS
from doc2lora_lab.models.d2l.small_file import SHIPPED

_TIE = 0.2
"""Logits this close, in standard deviations over the vocabulary, can swap places in bfloat16."""


class Reply(NamedTuple):
    ids: list[int]
    tied: list[list[int]]
    """At each step, the tokens that were as good as the best."""


class Decode(LanguageModelRow):
    work = "Decode 256 points"
    against = "peft, one adapter at a time"
    target = 8
    gpu_target = 30

    prompt: ClassVar[str] = ABSTRACT_PROMPTS[0]
    max_new_tokens: ClassVar[int] = 64

    @property
    def count(self) -> int:
        return 8 if self.quick else 256

    @property
    def stride(self) -> int:
        """The baseline decodes every so many points. Its time for one is free of the others."""
        return 4 if self.quick else 16

    @property
    def budget(self) -> int:
        return 8 if self.quick else self.max_new_tokens

    def prepare(self) -> None:
        super().prepare()
        if self.random_qwen:
            shape = self.random_hypernetwork().head.point_shape
            points = normalize(torch.randn(self.count, *shape), dim=-1)
        else:
            texts = inputs.sample_texts(inputs.default_corpus(self.folder), self.count)
            points = Doc2Lora.load(device=self.device).embed(list(texts.values()))
        torch.save(points, self.folder / "points.pt")

    def ours(self) -> Work:
        model = self.random_doc2lora() if self.random_qwen else Doc2Lora.load(device=self.device)
        points = torch.load(self.folder / "points.pt")
        model.decode(points[:2], self.prompt, 2)
        generate_ids = model._decoder.generate_ids
        replies: list[list[int]] = []

        # Only tokens show where two replies part, and `decode` returns text.
        def recorded(*arguments: Any) -> list[list[int]]:
            replies[:] = generate_ids(*arguments)
            return replies

        def work() -> list[list[int]]:
            model.decode(points, self.prompt, self.budget)
            return replies

        model._decoder.generate_ids = recorded  # type: ignore[assignment, method-assign]
        return work

    def baseline(self) -> Work:
        import peft

        base, tokenizer = self.plain_model()
        if self.random_qwen:
            head = self.random_hypernetwork().head
            turn = [{"role": "user", "content": self.prompt}]
            text = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        else:
            head, text = small.read_small(SHIPPED).head, small.user_turn(self.prompt)
        prompt = tokenizer(text, add_special_tokens=False, return_tensors="pt").to(self.device)
        points, head = torch.load(self.folder / "points.pt").to(self.device), head.to(self.device)
        rank = head(points[:1])[0].shape[2]
        config = peft.LoraConfig(
            r=rank, lora_alpha=rank * head.lora_alpha, target_modules=["down_proj"]
        )
        model = peft.get_peft_model(base, config, autocast_adapter_dtype=False).eval()

        @torch.inference_mode()
        def decode(point: Tensor, budget: int) -> Reply:
            (a,), (b,) = head(point[None])
            for layer, block in enumerate(base.model.layers):
                block.mlp.down_proj.lora_A["default"].weight.copy_(a[layer])
                block.mlp.down_proj.lora_B["default"].weight.copy_(b[layer].T)
            output = model.generate(
                **prompt,
                max_new_tokens=budget,
                do_sample=False,
                pad_token_id=tokenizer.eos_token_id,
                eos_token_id=base.generation_config.eos_token_id or None,
                return_dict_in_generate=True,
                output_logits=True,
            )
            logits = torch.cat(output.logits)
            tied = logits >= (logits.amax(1) - _TIE * logits.std(1))[:, None]
            ids = output.sequences[0, -len(logits) :].tolist()
            return Reply(ids, [step.nonzero()[:, 0].tolist() for step in tied])

        decode(points[0], 2)
        return lambda: [decode(point, self.budget) for point in points[:: self.stride]]

    def measure(self, side: str) -> Measurement:
        measured = super().measure(side)
        return replace(measured, seconds=measured.seconds * (1 if side == "ours" else self.stride))

    def agreement(self, ours: list[list[int]], baseline: list[Reply]) -> str:
        same = 0
        for index, (ids, theirs) in enumerate(zip(ours[:: self.stride], baseline, strict=True)):
            same += ids == theirs.ids
            steps = zip(ids, theirs.ids, theirs.tied, strict=False)
            parted = next((token in tied for token, other, tied in steps if token != other), None)
            if ids != theirs.ids and not parted:
                raise DisagreementError(f"point {index * self.stride} parts from peft at no tie.")
        return f"{same} of {len(baseline)} replies are peft's; any other parts from it at a tie."

    def remarks(self, ours: Measurement, baseline: Measurement) -> list[str]:
        tokens = sum(map(len, ours.output))
        sample = sum(len(reply.ids) for reply in baseline.output) / len(baseline.output)
        return [
            f"On {self.setting}, up to {self.budget} new tokens ({tokens / self.count:.1f} on "
            f"average): {tokens / ours.seconds:,.0f} a second.",
            f"peft decoded {len(baseline.output)} of the {self.count} points ({sample:.1f} tokens "
            f"on average), and its time is multiplied by {self.stride}.",
        ]
