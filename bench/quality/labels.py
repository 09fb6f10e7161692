"""`python -m bench.quality.labels HEP_TH`: how often a label points to its group's true name."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from bench.quality.samples import LABEL_FIELDS, named_groups
from bench.quality.scoring import hits, with_interval
from doc2lora_lab.corpora.texts import STANDARD_TEMPLATE, render
from doc2lora_lab.explore.decoding import label_groups
from doc2lora_lab.explore.naming import Namer
from doc2lora_lab.explore.phrases import Candidate
from doc2lora_lab.methods.keyword_methods import Bertopic
from doc2lora_lab.methods.requests import Group, Request
from doc2lora_lab.models.d2l.model import Doc2Lora
from doc2lora_lab.models.d2l.prompts import LABEL_PROMPT
from doc2lora_lab.models.d2l.small import user_turn
from doc2lora_lab.session import Session

DEFAULT = "Phrases by counts and vectors (the default)"
_MAX_TOKENS = 128
_RANKED_BY_ADAPTER = 10


def labels_of(field: str, folder: Path, hep_th: Path) -> tuple[pd.DataFrame, str]:
    """Each method's labels by the true name, and how often groups are called mixed."""
    named_groups(field, folder, hep_th).to_parquet(table := folder / f"{field}.parquet")
    (config := folder / "short.yaml").write_text(f"max_tokens: {_MAX_TOKENS}\n")
    with Session("labels", [table], None, [config], None, folder).working() as encoder:
        papers = encoder.papers("group")
        texts, named = papers.texts(), papers.groups()
        groups = list(named.values())
        rendered = pd.Series([render(STANDARD_TEMPLATE, *row) for row in texts.values], texts.index)
        namer = Namer(texts, encoder.vectors(papers), encoder.queries)
        model = encoder.space
        assert isinstance(model, Doc2Lora)
        points = model.embed(rendered.tolist(), _MAX_TOKENS)

        def by_adapter(ids: np.ndarray) -> list[Candidate]:
            found = namer.candidates(ids)[:_RANKED_BY_ADAPTER]
            means = torch.stack([points[texts.index.isin(ids)].mean(0), points.mean(0)])
            own, overall = _log_likelihoods(model, means, [c.text for c in found])
            return [found[row] for row in np.argsort(overall - own, kind="stable")]

        def keywords(words: int) -> list[str]:
            among = tuple(Group(texts=tuple(rendered[ids])) for ids in groups)
            return [*Bertopic(words).generate([Request(g, "", 0, among=among) for g in among])]

        names = namer.names(groups)
        labels = {
            DEFAULT: [name.label for name in names],
            "Phrases by counts alone": [n.label for n in namer.names(groups, namer.candidates)],
            "Phrases by the adapter": [n.label for n in namer.names(groups, by_adapter)],
            "Free decoding": label_groups(encoder, papers, groups, 1.0, None, None),
            "BERTopic, 10 keywords": keywords(10),
            "BERTopic, 4 keywords": keywords(4),
        }
        shuffled = np.array_split(np.random.default_rng(0).permutation(papers.ids), len(groups))
        real, random = (sum(n.is_mixed for n in found) for found in (names, namer.names(shuffled)))
    return pd.DataFrame(labels, list(named)), f"{real} real and {random} random, of {len(groups)}"


@torch.no_grad()
def _log_likelihoods(model: Doc2Lora, points: torch.Tensor, phrases: list[str]) -> np.ndarray:
    """[points, phrases], as answers to the label prompt. All follow one copy of it, in one pass."""
    decoder = model._decoder
    prompt, *answers = decoder.tokenize(
        [user_turn(LABEL_PROMPT), *(text[0].upper() + text[1:] for text in phrases)]
    )
    parts = [prompt[:-1], *([prompt[-1], *answer[:-1]] for answer in answers)]
    part = torch.tensor([number for number, ids in enumerate(parts) for _ in ids])
    places = [i + bool(n) * len(parts[0]) for n, ids in enumerate(parts) for i in range(len(ids))]
    seen = ((part[:, None] == part) | (part == 0)).tril()
    mask = torch.zeros(seen.shape, dtype=decoder.dtype).masked_fill(~seen, -torch.inf)
    with model._attach(points):
        logits = decoder.model(
            torch.tensor([token for ids in parts for token in ids]).expand(len(points), -1),
            attention_mask=mask.expand(len(points), 1, -1, -1),
            position_ids=torch.tensor([places]),
            logits_to_keep=part.nonzero()[:, 0],
        ).logits
    wanted = torch.tensor([token for answer in answers for token in answer])
    each = logits.float().log_softmax(-1)[:, torch.arange(len(wanted)), wanted]
    return torch.stack([own.sum(1) for own in each.split(list(map(len, answers)), 1)], 1).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.quality.labels", description=__doc__)
    parser.add_argument("hep_th", type=Path, help="its papers.parquet, with a column subj_class")
    parser.add_argument("--folder", type=Path, default=Path("results/quality"))
    options = parser.parse_args()
    (folder := options.folder.absolute()).mkdir(parents=True, exist_ok=True)
    columns = {}
    for field, title in LABEL_FIELDS.items():
        labels, mixed = labels_of(field, folder, options.hep_th)
        labels.to_csv(folder / f"{field}-labels.csv")
        right = {name: 1.0 * hits(list(own), list(labels.index)) for name, own in labels.items()}
        columns[title] = {name: with_interval(own) for name, own in right.items()}
        for name in list(right)[1:]:
            columns[title][f"Default less: {name}"] = with_interval(
                right[DEFAULT] - right[name], "+"
            )
        columns[title]["Groups called mixed"] = mixed
    print(pd.DataFrame(columns).to_string())


if __name__ == "__main__":
    main()
