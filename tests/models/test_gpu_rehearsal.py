"""Every model path on a stand-in GPU, which must give what the CPU gives.

`python tests/support/misplace_tensors.py` shows that these tests notice a tensor that is not moved.
"""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support import tiny_encoders, tiny_models
from support.stand_in_gpu import DeviceError, stand_in_gpu

from doc2lora_lab import Doc2Lora
from doc2lora_lab.corpora.sources.pubmed import Article
from doc2lora_lab.models.baselines.actpatch import ActPatch
from doc2lora_lab.models.baselines.icae import Icae
from doc2lora_lab.models.baselines.t2l import TextToLora
from doc2lora_lab.models.chat.local_chat import LocalChat
from doc2lora_lab.models.chat.option_scorer import OptionScorer
from doc2lora_lab.models.d2l.export import write_adapter
from doc2lora_lab.models.d2l.small import write_small
from doc2lora_lab.models.d2l.training import loop
from doc2lora_lab.models.d2l.training.recipe import Recipe as SmallRecipe
from doc2lora_lab.models.language_model import LanguageModel
from doc2lora_lab.models.text_encoder import TextEncoder
from doc2lora_lab.transform.training import Recipe, train

pytestmark = pytest.mark.xdist_group("rehearsal")

TEXTS = ["Spin waves in a film.", "Quarks.", "On the growth of networks of citations.", "Why not?"]
PROMPTS = ["Name the field.", "Why?", "Say what this is about.", "Why?"]
FULL = {"dtype": "float32"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rehearsal")
    made = {"folder": folder, "encoder": tiny_encoders.sentence_encoder(folder / "encoder")}
    for family in ("qwen3", "gemma2", "mistral"):
        config = {"mlp": 64, "sliding_window": 16 if family == "gemma2" else None}
        made[family] = base = tiny_models.language_model(folder / family, family, **config)
        made[f"d2l_{family}"] = tiny_models.d2l_checkpoint(folder / f"d2l_{family}", base)
    made["icae"] = tiny_models.icae_checkpoint(folder / "icae", made["mistral"])
    made["t2l"] = tiny_models.t2l_checkpoint(folder / "t2l", made["mistral"])
    return made


@pytest.fixture(autouse=True)
def as_on_a_compute_node(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def rehearse(work, never_waits_in=()):
    """What `work(device)` gives on the stand-in, which must be what it gives on the CPU."""
    expected = work("cpu")
    with stand_in_gpu() as gpu:
        found = work("cuda")
        assert all(part.device.type == "cpu" for part in found if torch.is_tensor(part))
    assert gpu.calls > 10
    assert not [place for place in gpu.waits if place.startswith(never_waits_in)]
    for part, other in zip(found, expected, strict=True):
        if torch.is_tensor(part):
            torch.testing.assert_close(part, other, atol=1e-4, rtol=1e-4)
        else:
            assert part == other
    return found


SPACES = {
    **{
        f"d2l_{family}": lambda f, d, name=f"d2l_{family}": Doc2Lora.load(f[name], device=d, **FULL)
        for family in ("qwen3", "gemma2", "mistral")
    },
    "d2l_in_4_bits": lambda f, d: Doc2Lora.load(f["d2l_qwen3"], device=d, quantize=True, **FULL),
    "icae": lambda f, d: Icae.load(f["icae"], f["mistral"], d, **FULL),
    **{
        f"t2l_{stage}": lambda f, d, s=stage: TextToLora.load(f["t2l"], stage=s, device=d, **FULL)
        for stage in ("encoder", "task", "factors")
    },
    "actpatch": lambda f, d: ActPatch(
        LanguageModel.load(f["qwen3"], d, **FULL), 1, 2, "mean", "question"
    ),
    "text_encoder": lambda f, d: TextEncoder.load(f["encoder"], device=d, **FULL),
}


@pytest.mark.parametrize("name", SPACES)
def test_spaces(files, name):
    if "4_bits" in name:
        pytest.importorskip("bitsandbytes")

    def work(device):
        space = SPACES[name](files, device)
        z = space.embed(TEXTS)
        return z, space.pool(z), hasattr(space, "decode") and space.decode(z, PROMPTS, 10)

    rehearse(work, never_waits_in="actpatch.py")


def test_icae_s_prompts_leave_the_device_to_the_batch_that_is_decoded(files):
    with stand_in_gpu():
        model = SPACES["icae"](files, "cuda")
        assert model._inputs(model.embed(TEXTS[:1]), PROMPTS[:1])[0].device.type == "cpu"


def test_several_batches_in_bfloat16(files):
    texts = [f"Paper {number}" for number in range(260)]
    expected = Doc2Lora.load(files["d2l_qwen3"], device="cpu", **FULL).embed(texts)
    with stand_in_gpu():
        model = Doc2Lora.load(files["d2l_qwen3"])
        z = model.embed(texts)
        assert model._decoder.dtype == torch.bfloat16 and model._decoder.device.type == "cuda"
        assert len(model.decode(z[:2], "Why?", 2)) == 2
    assert (z * expected).sum(-1).min() > 0.98


def test_chunks_and_export(files, tmp_path):
    def work(device):
        model = Doc2Lora.load(files["d2l_qwen3"], device=device, **FULL)
        chunks = model.embed_chunks(" ".join(TEXTS), 60)
        write_adapter(model, chunks[0], tmp_path / device)
        exported = load_file(tmp_path / device / "adapter_model.safetensors")
        return chunks, model.decode_chunks(chunks, "Why?", 3), *exported.values()

    rehearse(work)


def test_chat_with_a_shared_opening_and_rows_that_end_early(files):
    def work(device):
        chat = LocalChat.load(files["qwen3"], device, **FULL)
        chat._model.end_ids += chat._model.tokenize(["aeiou"])[0]
        turns = [[{"role": "user", "content": f"An opening in common. {n}"}] for n in range(12)]
        return chat.complete(turns, 24)

    # CUDA takes the rows to keep from the CPU too, but then waits for them in every layer.
    assert len(set(map(len, rehearse(work, never_waits_in="cache_utils.py")))) > 2


@pytest.mark.parametrize("kind", ["causal", "encoder_decoder"])
def test_the_judge_by_logits(files, kind, tmp_path):
    import transformers

    model = files["qwen3"]
    if kind == "encoder_decoder":
        tokenizer = transformers.AutoTokenizer.from_pretrained(model)
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        config = transformers.T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, **sizes)
        transformers.T5ForConditionalGeneration(config).save_pretrained(model := tmp_path)
        tokenizer.save_pretrained(model)

    def work(device):
        scores = dict(OptionScorer.load(model, device, **FULL).score(TEXTS, ["A", "B"]))
        return [torch.tensor([scores[row] for row in range(len(TEXTS))])]

    rehearse(work)


def train_transform(device, checkpoint, steps, every=1000, average=False):
    rng = np.random.default_rng(0)
    vectors, tuples = rng.normal(size=(60, 2, 8)).astype(np.float16), rng.integers(0, 60, (50, 4))
    recipe = Recipe(steps=steps, batch_size=8, average_layers=average)
    g, losses = train(vectors.__getitem__, tuples, recipe, torch.device(device), checkpoint, every)
    # The rotation is left out: at the identity, its gradient is nothing but rounding.
    return g.log_a.data, torch.tensor(losses)


@pytest.mark.parametrize("average", [False, True])
def test_the_transform_is_trained_and_resumed(tmp_path, average):
    def work(device):
        train_transform(device, tmp_path / device, 4, 3, average)
        return train_transform(device, tmp_path / device, 10, 3, average)

    rehearse(work)


def test_d2l_small_is_trained_and_used(files, tmp_path):
    words = " ".join(TEXTS).lower().replace(".", "").replace("?", "").split()
    rng = np.random.default_rng(0)
    titles = [" ".join(rng.choice(words, 3)) for _ in range(30)]
    papers = [Article("1", "", t, f"{t} {t}", 2021, "Journal", t.split()[:1], []) for t in titles]
    sizes = {"channels": 6, "bias_rank": 2, "steps": 1, "tokens_per_step": 600}
    recipe = SmallRecipe(
        base_model=str(files["qwen3"]), front_end_model=str(files["encoder"]), **sizes
    )
    with stand_in_gpu():
        trained = loop.train(papers, recipe, tmp_path, "cuda")
        assert trained.head.weight.device.type == "cpu"
        write_small(trained, tmp_path / "small.safetensors")

    def work(device):
        model = Doc2Lora.load(tmp_path / "small.safetensors", device=device, **FULL)
        z = model.embed(TEXTS)
        return z, model.decode(z, PROMPTS, 3)

    rehearse(work)


@pytest.mark.parametrize("family", ["qwen3", "gemma2", "mistral"])
def test_decoding_waits_for_the_device_once_in_8_tokens(files, family):
    with stand_in_gpu() as gpu:
        model = Doc2Lora.load(files[f"d2l_{family}"], **FULL)
        z, waits = model.embed(TEXTS), []
        model._decoder.end_ids = []
        for tokens in (1, 8, 40):
            gpu.waits.clear()
            model.decode(z, PROMPTS, tokens)
            waits.append(gpu.waits.total())
    assert waits[2] - waits[1] == (40 - 8) / 8 and waits[1] <= 4, gpu.waits


def test_training_waits_for_the_device_once_in_50_steps(tmp_path):
    waits = []
    for steps in (1, 101):
        with stand_in_gpu() as gpu:
            train_transform("cuda", tmp_path / "checkpoint", steps)
        waits.append(gpu.waits.total())
    assert waits[1] - waits[0] == 2, gpu.waits


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(2),
        lambda x: torch.cat([torch.ones(2), x]),
        lambda x: torch.nn.Linear(2, 2)(x),
        lambda x: torch.ones(2)[x.long()],
        lambda x: x[None].T.numpy(),
        np.asarray,
        lambda x: torch.randn(2, device=x.device, generator=torch.Generator()),
    ],
)
def test_the_stand_in_refuses_what_cuda_refuses(mistake):
    with stand_in_gpu():
        x = torch.ones(2, device="cuda")
        assert (x * torch.tensor(2.0))[torch.tensor([1])].cpu().numpy() == [2]
        with pytest.raises(DeviceError):
            mistake(x)
