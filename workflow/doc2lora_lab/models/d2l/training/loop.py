"""Training that can be stopped at any time, and goes on from its last checkpoint."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from doc2lora_lab.models.d2l.small import FrontEnd, SmallHypernetwork
from doc2lora_lab.models.d2l.training import initialisation
from doc2lora_lab.models.d2l.training.examples import (
    BATCHES_PER_STEP,
    Example,
    draw_batches,
    draw_examples,
)
from doc2lora_lab.models.d2l.training.papers import Article, document
from doc2lora_lab.models.d2l.training.recipe import Recipe
from doc2lora_lab.models.d2l.training.trainee import Trainee, answer_losses
from doc2lora_lab.models.language_model import LanguageModel
from doc2lora_lab.models.text_encoder import TextEncoder
from doc2lora_lab.progress import Progress, say
from doc2lora_lab.store.files import atomic, digest_of

_VERSION = 1
"""Raise this when the checkpoints' format or the algorithm changes."""
_SECONDS_BETWEEN_CHECKPOINTS = 120
_TEXTS_PER_SHARD = 2048
_GATE_EXAMPLES = 128
_WARM_UP_STEPS = 10
_DECAY_SHARE = 0.4


def train(
    papers: Sequence[Article], recipe: Recipe, folder: Path, device: str = "auto"
) -> SmallHypernetwork:
    """Train on `papers`, keeping the work in `folder` and reusing what is there."""
    base = LanguageModel.load(recipe.base_model, device)
    texts = [document(paper.title, paper.abstract) for paper in papers]
    vectors = sentence_vectors(texts, recipe, folder, base)
    run = Run(papers, vectors, base, recipe)
    checkpoint = folder / f"checkpoint-{digest_of([_VERSION, asdict(recipe), texts])[:16]}.pt"
    if checkpoint.exists():
        run.restore(checkpoint)
        say(f"Resuming after step {run.done:,} of {recipe.steps:,}.")
    progress, saved = Progress("Training steps", recipe.steps - run.done), time.monotonic()
    while run.done < recipe.steps:
        progress.advance(note=f"cross-entropy {run.step():.2f}")
        if run.done == recipe.steps or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
            run.save(checkpoint)
            saved = time.monotonic()
    return run.hypernetwork()


def sentence_vectors(
    texts: Sequence[str], recipe: Recipe, folder: Path, base: LanguageModel
) -> Tensor:
    """The front-end model's vectors, computed where and as precisely as `base` computes."""
    encoder, shards, progress = None, [], Progress("Front-end vectors", len(texts))
    for start in range(0, len(texts), _TEXTS_PER_SHARD):
        shard = texts[start : start + _TEXTS_PER_SHARD]
        key = digest_of([_VERSION, recipe.front_end_model, recipe.max_tokens, shard])
        path = folder / f"vectors-{key[:16]}.safetensors"
        if not path.exists():
            encoder = encoder or TextEncoder.load(
                recipe.front_end_model,
                device=str(base.device),
                dtype=str(base.dtype).removeprefix("torch."),
            )
            with atomic(path) as temporary:
                save_file({"vectors": encoder.embed(shard, recipe.max_tokens)[:, 0, 0]}, temporary)
        shards.append(load_file(path)["vectors"])
        progress.advance(len(shard))
    return torch.cat(shards)


class Run:
    """The state of one training run. It depends only on the papers, the recipe and the step."""

    def __init__(
        self, papers: Sequence[Article], vectors: Tensor, base: LanguageModel, recipe: Recipe
    ) -> None:
        self._vectors, self._base, self._recipe = vectors, base, recipe
        examples = draw_examples(papers, base, recipe.seed)
        sample = [row.prompt + row.answer for row in islice(examples, _GATE_EXAMPLES)]
        # About as much of each paper as the front end reads.
        leads = [f" {paper.title}. {paper.abstract}"[: 5 * recipe.max_tokens] for paper in papers]
        tokens = base.tokenize(leads)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            self._front_end = initialisation.fit_front_end(
                vectors, len(base.blocks), recipe.rank, recipe.channels
            )
            gates = initialisation.fit_gates(base, sample, recipe.bias_rank)
        word_maps = initialisation.fit_word_maps(base, self._front_end, vectors, tokens)
        surprisal = initialisation.token_surprisal(tokens, base.model.config.vocab_size)
        self._surprisal = surprisal.to(base.device)
        self._trainee = Trainee(self._front_end, gates, word_maps).to(base.device)
        self._optimizers = self._trainee.optimizers(recipe.learning_rate)
        for group in self._groups():
            group["initial_lr"] = group["lr"]
        self._batches = draw_batches(
            examples, recipe.tokens_per_step // BATCHES_PER_STEP, recipe.seed
        )
        self.done = 0

    def step(self) -> float:
        """Update once, and return the cross-entropy per answer token before the update."""
        left = 1 - self.done / self._recipe.steps
        early, late = self._recipe.repetition
        batches = list(islice(self._batches, BATCHES_PER_STEP))
        cross_entropy = self._backward(batches, late if left < _DECAY_SHARE else early)
        torch.nn.utils.clip_grad_norm_(self._trainee.parameters(), 1.0, error_if_nonfinite=True)
        share = min((self.done + 1) / _WARM_UP_STEPS, 1, left / _DECAY_SHARE)
        for group in self._groups():
            group["lr"] = share * group["initial_lr"]
        for optimizer in self._optimizers:
            optimizer.step()
            optimizer.zero_grad()
        self.done += 1
        return cross_entropy

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self._optimizers for group in optimizer.param_groups]

    def _backward(self, batches: list[list[Example]], repetition: float) -> float:
        examples = [example for batch in batches for example in batch]
        tokens = sum(len(example.answer) for example in examples)
        z = self._front_end(self._vectors[[example.paper for example in examples]])
        factors = self._trainee(z.to(self._base.device))
        # The head is large, so it is differentiated once per step and not once per batch.
        a, b = (factor.detach().requires_grad_() for factor in factors)
        sizes, total = [len(batch) for batch in batches], 0.0
        for batch, rows in zip(batches, torch.arange(len(examples)).split(sizes), strict=True):
            loss, cross_entropy = answer_losses(
                self._base,
                batch,
                a[rows],
                b[rows],
                self._surprisal,
                self._recipe.rarity,
                repetition,
            )
            (loss / tokens).backward()
            total += float(cross_entropy)
        torch.autograd.backward(factors, [a.grad, b.grad])
        return total / tokens

    def hypernetwork(self) -> SmallHypernetwork:
        recipe = self._recipe
        head = self._trainee.head(recipe.strength)
        return SmallHypernetwork(self._front_end, head, recipe.base_model, recipe.front_end_model)

    def save(self, path: Path) -> None:
        state = {
            "done": self.done,
            "front_end": self._front_end._asdict(),
            "trainee": self._trainee.state_dict(),
            "optimizers": [optimizer.state_dict()["state"] for optimizer in self._optimizers],
        }
        # Through Python's own file, a full disk is an OSError.
        with atomic(path) as temporary, temporary.open("wb") as stream:
            torch.save(state, stream)

    def restore(self, path: Path) -> None:
        state = torch.load(path, map_location="cpu", weights_only=True)
        # Another machine may give the principal components other signs.
        self._front_end = FrontEnd(**state["front_end"])
        self._trainee.load_state_dict(state["trainee"])
        for optimizer, moments in zip(self._optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        for _ in islice(self._batches, state["done"] * BATCHES_PER_STEP):
            pass
        self.done = state["done"]
