"""The starting point, solved in closed form so that training begins with adapters on topic.

A starts as a gate with x·A ≈ 1 on every token, which makes the adapter a steering vector B.
B starts as a regression from the embedding to the words of the paper.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from doc2lora_lab.models.batching import pad
from doc2lora_lab.models.d2l.small import FrontEnd
from doc2lora_lab.models.language_model import LanguageModel

ADAPTED_MODULE = "mlp.down_proj"
LAYERS_PER_VECTOR = 3
"""So many consecutive layers share out the sentence vector's components among them."""

_CONSTANT = 0.5
_WHITENING = 0.25
"""Components are divided by their variance to this power; 0.5 would equalise them."""
_FAINT = 0.4


class Gates(NamedTuple):
    rows: Tensor
    """[L, k, I]. x·row is 1 for the first row, and a random feature of size 1 for the others."""
    stream: Tensor
    """[L]: the spread of the residual stream, which is the natural unit of B."""


def fit_front_end(vectors: Tensor, layers: int, rank: int, channels: int) -> FrontEnd:
    """Leading principal components, half whitened, rotated and dealt out to the layers."""
    width = channels - rank
    count = LAYERS_PER_VECTOR * width
    variances, axes = torch.linalg.eigh(vectors.T.cov())
    rotation = torch.linalg.qr(torch.randn(count, count)).Q
    projection = (axes[:, -count:] / variances[-count:] ** _WHITENING) @ rotation
    deals = [torch.randperm(count) for _ in range(0, layers, LAYERS_PER_VECTOR)]
    own_channel = torch.arange(width) % rank == torch.arange(rank)[:, None]
    return FrontEnd(
        mean=vectors.mean(0),
        projection=projection,
        selection=torch.cat(deals).view(-1, width)[:layers],
        emphasis=torch.where(own_channel, 1.0, _FAINT),
        constant=_CONSTANT * torch.eye(rank),
    )


@torch.no_grad()
def fit_gates(base: LanguageModel, sequences: Sequence[Sequence[int]], count: int) -> Gates:
    """Gates that are closed at the first token, whose activations are huge."""
    ids, mask = pad([torch.tensor(tokens, device=base.device) for tokens in sequences], "right")
    later = mask & (torch.arange(mask.shape[1], device=base.device) > 0)
    rows, stream = [], []

    def solve(_: Any, inputs: tuple[Tensor], __: Tensor) -> None:
        x, first = inputs[0][later].float().cpu(), inputs[0][0, :1].float().cpu()
        features = (x - x.mean(0)) @ torch.randn(x.shape[1], count - 1)
        wanted = torch.cat([torch.ones(len(x), 1), features / features.std(0)], dim=1)
        closed = normalize(first)[0]
        solution = _ridge(x - torch.outer(x @ closed, closed), wanted, 0.1).T
        rows.append(solution - torch.outer(solution @ closed, closed))

    def measure(_: Any, __: Any, output: Tensor) -> None:
        stream.append(output[later].float().std(0).median().cpu())

    with ExitStack() as hooks:
        for block, module in zip(base.blocks, base.modules(ADAPTED_MODULE), strict=True):
            hooks.enter_context(module.register_forward_hook(solve))
            hooks.enter_context(block.register_forward_hook(measure))
        base.model.base_model(input_ids=ids, use_cache=False)
    return Gates(torch.stack(rows), torch.stack(stream))


def token_surprisal(documents: Sequence[Sequence[int]], vocabulary: int) -> Tensor:
    """-log of each token's smoothed share of the text."""
    counts = torch.tensor(list(chain.from_iterable(documents))).bincount(minlength=vocabulary) + 5
    return -(counts / counts.sum()).log()


@torch.no_grad()
def fit_word_maps(
    base: LanguageModel, front_end: FrontEnd, vectors: Tensor, documents: Sequence[Sequence[int]]
) -> Tensor:
    """Two maps [2, L, d - r, H] from the document channels to directions of the residual stream.

    The first raises the logits of a paper's words: it is one Newton step on a bag-of-words
    model. The second points at their input embeddings. Each gives directions of size 1.
    """
    inputs = base.model.get_input_embeddings().weight.float().cpu()
    outputs = base.model.get_output_embeddings().weight * base.model.base_model.norm.weight
    outputs = outputs.float().cpu()
    bags = [torch.tensor(sorted(set(tokens))) for tokens in documents]
    words = torch.cat(bags)
    starts = torch.tensor([0, *map(len, bags[:-1])]).cumsum(0)
    frequency = words.bincount(minlength=len(inputs))
    idf = (len(bags) / frequency.clamp(min=10)).log().clamp(min=0)

    def centred_bags(table: Tensor) -> Tensor:
        table = table - (frequency * idf) @ table / (frequency * idf).sum()
        return embedding_bag(words, table, starts, mode="sum", per_sample_weights=idf[words])

    spread = outputs.T.cov(aweights=frequency * idf)
    raising = torch.linalg.solve(_damped(spread, 0.1), centred_bags(outputs).T).T
    targets = torch.cat([normalize(raising), normalize(centred_bags(inputs))], dim=1)
    components = normalize((vectors - front_end.mean) @ front_end.projection)
    maps = torch.stack(_ridge(components, targets, 0.01).chunk(2, dim=1))
    return (maps / (components @ maps).std(dim=(1, 2), keepdim=True))[:, front_end.selection]


def _ridge(x: Tensor, y: Tensor, damping: float) -> Tensor:
    return torch.linalg.solve(_damped(x.T @ x, damping), x.T @ y)


def _damped(square: Tensor, damping: float) -> Tensor:
    return square + damping * square.diagonal().mean() * torch.eye(len(square))
