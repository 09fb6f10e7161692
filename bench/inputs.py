"""The papers and models that the model rows share."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen3Config

from doc2lora_lab.corpora.sources import motor_learning
from doc2lora_lab.corpora.sources.wheels import download_wheel
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.corpora.texts import STANDARD_TEMPLATE, render
from doc2lora_lab.models import hub
from doc2lora_lab.models.d2l.checkpoint import Checkpoint
from doc2lora_lab.models.d2l.head import Head
from doc2lora_lab.models.d2l.perceiver import PerceiverSizes

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac"
QWEN3_4B = {
    "num_hidden_layers": 36,
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 151_936,
    "tie_word_embeddings": True,
}
RELEASED = {"rank": 8, "channels": 512, "queries": 8, "blocks": 9, "pre_head_layers": 1}


def default_corpus(folder: Path) -> Corpus:
    wheel = folder / "corpus.whl"
    download_wheel(motor_learning.WHEEL, wheel)
    motor_learning.read_motor_learning(wheel, folder / "corpus")
    return Corpus(folder / "corpus" / "corpus.json")


def sample_texts(corpus: Corpus, count: int) -> dict[str, str]:
    """By id, papers from all along the corpus, in its order."""
    papers = corpus.read("papers", ["paper_id", "title", "abstract"], [("eligible", "==", True)])
    return {
        paper: render(STANDARD_TEMPLATE, title, abstract)
        for paper, title, abstract in papers.to_numpy()[:: len(papers) // count][:count]
    }


def write_random_qwen3(folder: Path, device: str, tokenizer: str | Path, **sizes: Any) -> None:
    """It has no end token, so every reply takes its whole budget."""
    torch.manual_seed(0)
    with torch.device(device):
        model = AutoModelForCausalLM.from_config(Qwen3Config(**sizes), dtype=torch.bfloat16)
    model.generation_config.eos_token_id = []
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(hub.locate(tokenizer)).save_pretrained(folder)


def random_hypernetwork(config: Any, **sizes: int) -> Checkpoint:
    """The released architecture for a base model's config; the same weights in every process."""
    layers, hidden, mlp = config.num_hidden_layers, config.hidden_size, config.intermediate_size
    perceiver = PerceiverSizes(layers, hidden, **sizes)
    torch.manual_seed(0)

    def random(*shape: int) -> torch.Tensor:
        return torch.randn(shape).mul_(shape[-1] ** -0.5)

    tensors = {
        key: random(*shape) + (len(shape) == 1 and key.endswith("weight"))
        for key, shape in perceiver.shapes().items()
    }
    rank = perceiver.rank
    head = Head(
        random(layers, perceiver.channels, mlp + hidden),
        torch.ones(layers, rank),
        torch.ones(layers, rank),
        random(layers, rank, mlp) / 10,
        random(layers, rank, hidden) / 10,
        lora_alpha=2 * rank**1.5,
    )
    return Checkpoint(config.name_or_path, False, perceiver, tensors, head)
