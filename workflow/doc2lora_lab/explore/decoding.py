"""Labels of groups and descriptions of mixtures, asked for as the experiments ask."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap

import numpy as np
import torch

from doc2lora_lab.experiments.shared.nodes.jobs import NodeJobs
from doc2lora_lab.experiments.shared.nodes.members import draw
from doc2lora_lab.explore.choices import GIVEN, Choice
from doc2lora_lab.explore.encoder import Encoder
from doc2lora_lab.explore.papers import Papers
from doc2lora_lab.methods.cleanup import clean
from doc2lora_lab.methods.generators import Decoder
from doc2lora_lab.methods.points import Points
from doc2lora_lab.methods.requests import Paper, RequestBuilder, batched
from doc2lora_lab.models.points import mix
from doc2lora_lab.progress import Progress, say
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.settings.models.methods import SpaceMethod
from doc2lora_lab.settings.models.spaces import D2lSpace
from doc2lora_lab.stages.keys.generations import made_by
from doc2lora_lab.stages.models import runtime, tolerance_of
from doc2lora_lab.store.code import code_digest

_AT_ONCE = 64


def label_groups(
    encoder: Encoder,
    papers: Papers,
    groups: Sequence[np.ndarray],
    scale: float,
    prompt: str | None,
    max_new_tokens: int | None,
) -> list[str]:
    """The decode of each group's mean point, multiplied by `scale`."""
    members = encoder.choice.settings.labeling.members
    builder = _builder(encoder.choice, prompt, max_new_tokens)
    size, texts = min(builder.members or members.sample, members.sample), papers.texts()
    # `members_in` only keeps these means apart from a run's. It stays as stored keys have it.
    maker = made_by(encoder.record) | {"members_in": "float16"}
    space, device = encoder.recorded, encoder.choice.settings.device
    notes = runtime(space, device) | {"code": code_digest(__name__, space)}
    tolerance = tolerance_of(space, device)
    points = Points(encoder.space, builder.max_tokens, STORE, maker, notes, tolerance)
    decoder, progress = Decoder(encoder.decoder(), points), Progress("Naming groups", len(groups))
    labels = []
    for chunk in batched(groups, _AT_ONCE):
        drawn = (texts.loc[draw(ids, size, members.seed)].itertuples() for ids in chunk)
        requests = [
            builder.request(builder.group([*starmap(Paper, d)]), scale=scale) for d in drawn
        ]
        points.store_large(requests)
        labels += [
            clean(raw, builder.cleanup, builder.max_chars) for raw in decoder.generate(requests)
        ]
        progress.advance(len(chunk))
    _warn_if_small(encoder.choice)
    return labels


def describe_mixtures(
    encoder: Encoder,
    a: str,
    b: str,
    weights_b: Sequence[float],
    prompt: str | None,
    max_new_tokens: int | None,
) -> list[str]:
    choice, space = encoder.choice, encoder.decoder()
    first, second = space.embed([a, b], choice.max_tokens)
    mixing, texts = choice.settings.mixing, []
    asked = prompt or mixing.prompt, max_new_tokens or mixing.max_new_tokens
    for chunk in batched(weights_b, _AT_ONCE):
        points = [mix(first, second, weight, choice.space.has_unit_rows) for weight in chunk]
        texts += space.decode(torch.stack(points), *asked)
    _warn_if_small(choice)
    return [text.strip() for text in texts]


def _warn_if_small(choice: Choice) -> None:
    if isinstance(choice.space, D2lSpace) and choice.space.checkpoint is None:
        say("D2L-small learnt from biomedical papers and is weak elsewhere. It invents details.")


def _builder(choice: Choice, prompt: str | None, max_new_tokens: int | None) -> RequestBuilder:
    """How the config's first method on this space asks, with the template of the vectors."""
    settings = choice.settings
    plain = SpaceMethod.model_construct(kind="space", space=choice.space_name)
    methods = {**settings.methods, GIVEN: plain}
    settings = settings.model_copy(update={"methods": methods})
    method = next(name for name in methods if settings.space_of(name) == choice.space_name)
    builder = NodeJobs(settings).builder(method)
    return replace(
        builder,
        prompt=prompt or builder.prompt,
        max_new_tokens=max_new_tokens or builder.max_new_tokens,
        # A name is the first line, but whoever sets a length wants all of the answer.
        cleanup="none" if max_new_tokens else builder.cleanup,
        template=choice.template,
        max_tokens=choice.max_tokens,
    )
