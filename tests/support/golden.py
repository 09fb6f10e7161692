"""Outputs of the original Doc-to-LoRA, Text-to-LoRA and ICAE code on tiny random models."""

import json

import torch
from safetensors.torch import load_file

EMBEDDINGS, STATES, LOGITS = 2e-5, 1e-4, 5e-4
DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


class Golden:
    def __init__(self, folder):
        self.folder = folder
        self.cases = json.loads((folder / "cases.json").read_text())
        self.tensors = load_file(folder / "expected.safetensors")
        self.base = folder / self.cases.get("base", "base")
        self.texts = [document["text"] for document in self.cases["documents"]]
        self.prompt, self.budget = self.cases["prompt"], self.cases["max_new_tokens"]

    def stack(self, pattern, names):
        return torch.stack([self.tensors[pattern.format(name)] for name in names])

    def greedy_ids(self, names):
        return [self.cases["decodes"][name]["greedy_ids"] for name in names]

    def answers(self, tokenizer, names):
        return [tokenizer.decode(ids, skip_special_tokens=True) for ids in self.greedy_ids(names)]


def assert_close(actual, expected, atol):
    torch.testing.assert_close(actual.cpu(), expected, rtol=1e-4, atol=atol)


def cosines(actual, expected):
    return torch.cosine_similarity(actual.float().cpu(), expected, dim=-1)


def last_logits(model, prompts):
    """Logits at the last four positions of equally long prompts."""
    inputs = torch.stack([model.embeddings(prompt) for prompt in prompts])
    return model.model(inputs_embeds=inputs).logits[:, -4:]
