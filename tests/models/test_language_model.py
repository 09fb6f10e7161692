import json
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from support import tiny_models
from transformers import AutoModelForCausalLM, MistralConfig

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.adapters import attach_adapters
from doc2lora_lab.models.batching import run_batches
from doc2lora_lab.models.chat.local_chat import LocalChat
from doc2lora_lab.models.language_model import LanguageModel
from doc2lora_lab.models.vocabularies import warn_of_other_ids

QUESTIONS = [f"{'why is that so? ' * (n % 4)}{n}" for n in range(12)]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_models.language_model(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def model(base):
    return LanguageModel.load(base, "cpu", "float32")


@torch.no_grad()
def without_cache(network, ids, budget, ends):
    """Greedy decoding at its plainest: one row, and the whole sequence at every step."""
    new = []
    while len(new) < budget and not set(new) & set(ends):
        new.append(int(network(torch.tensor([ids + new])).logits[0, -1].argmax()))
    return new


def rows_per_pass(model):
    passes = []
    hook = model.blocks[0].register_forward_pre_hook(lambda _, x: passes.append(x[0].shape[:2]))
    return passes, hook


@pytest.mark.parametrize(
    ("architecture", "config"),
    [
        ("llama", {}),
        ("gemma2", {"sliding_window": 6, "attn_logit_softcapping": 1.0}),
        ("qwen3", {"sliding_window": 6, "use_sliding_window": True, "max_window_layers": 1}),
    ],
)
def test_a_ragged_batch_decodes_as_its_rows_do_alone(tmp_path, architecture, config):
    model = LanguageModel.load(
        tiny_models.language_model(tmp_path, architecture, **config), "cpu", "float32"
    )
    model.end_ids += model.tokenize(["aeiou"])[0]
    prompts = model.tokenize([f"An opening that all have in common. {q}" for q in QUESTIONS])
    plain = AutoModelForCausalLM.from_pretrained(tmp_path, attn_implementation="eager")
    expected = [without_cache(plain, ids, 20, model.end_ids) for ids in prompts]
    assert len(set(map(len, expected))) > 2 and max(map(len, expected)) > 16
    passes, hook = rows_per_pass(model)
    with hook:
        assert model.generate_ids(prompts, 20) == expected
    assert passes[-1][0] < len(prompts)
    assert model.generate_ids([model.embeddings(ids) for ids in prompts], 20) == expected


def test_chat_reads_a_shared_opening_once(base, model):
    system = {"role": "system", "content": "Answer briefly. " * 5}
    conversations = [[system, {"role": "user", "content": text}] for text in QUESTIONS[:4]]
    chat = LocalChat.load(base, "cpu", "float32")
    passes, hook = rows_per_pass(model)
    with hook:
        replies = chat.complete(conversations, 6)
    assert passes[0][0] == 1 and passes[0][1] > len(system["content"])
    assert replies == [chat.complete([messages], 6)[0] for messages in conversations]
    assert len(set(replies)) > 1
    assert chat.complete([], 6) == []


def test_logits_take_one_matrix_product_at_the_last_position(model):
    seen = []
    with model.model.lm_head.register_forward_pre_hook(lambda _, x: seen.append(x[0])):
        model.generate_ids(model.tokenize(QUESTIONS), 1)
    assert [(x.shape, x.is_contiguous()) for x in seen] == [((len(QUESTIONS), 1, 32), True)]


def test_adapters_agree_with_peft(base, model):
    import peft

    torch.manual_seed(0)
    a, b, scale = torch.randn(4, 2, 3, 48) / 7, torch.randn(4, 2, 3, 32) / 5, 2.5
    prompts, modules = model.tokenize(QUESTIONS[:4]), model.modules("mlp.down_proj")
    ours = model.generate_ids(
        prompts, 10, lambda rows: attach_adapters(modules, a[rows], b[rows], scale)
    )
    assert ours != model.generate_ids(prompts, 10)

    config = peft.LoraConfig(r=3, lora_alpha=3 * scale, target_modules=["down_proj"])
    theirs = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(base), config).eval()
    for row, ids in enumerate(prompts):
        for layer, block in enumerate(theirs.get_base_model().model.layers):
            block.mlp.down_proj.lora_A["default"].weight.data = a[row, layer]
            block.mlp.down_proj.lora_B["default"].weight.data = b[row, layer].T
        assert ours[row] == without_cache(theirs, ids, 10, model.end_ids)
        with attach_adapters(modules, a[row, None], b[row, None], scale):
            logits = model.model(torch.tensor([ids])).logits
        torch.testing.assert_close(logits, theirs(torch.tensor([ids])).logits, atol=1e-4, rtol=0)


def test_adapters_are_differentiable():
    layer, x = torch.nn.Linear(3, 2).double(), torch.randn(2, 4, 3).double()

    def output(a, b):
        with attach_adapters([layer], a, b, 1.5):
            return layer(x)

    factors = [torch.randn(2, 1, 2, width).double().requires_grad_() for width in (3, 2)]
    assert torch.autograd.gradcheck(output, factors)


def test_no_hook_outlives_a_failure(model):
    modules = model.modules("mlp.down_proj")
    too_narrow = torch.ones(1, 2, 1, 5)
    with pytest.raises(RuntimeError):
        model.generate([[1, 2]], 3, lambda _: attach_adapters(modules, too_narrow, too_narrow, 1))
    with pytest.raises(ValueError), attach_adapters(modules[:1], too_narrow, too_narrow, 1):
        pass
    with pytest.raises(ZeroDivisionError):
        model.read([[1, 2]], 1, lambda *_: 1 / 0)
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in model.model.modules())


@given(st.lists(st.integers(0, 50)), st.integers(1, 200), st.integers(1, 5))
def test_batches_cover_every_row_once_within_the_memory_there_is(lengths, budget, rows_that_fit):
    def work(rows):
        assert len(rows) == 1 or len(rows) * max(lengths[row] for row in rows) <= budget
        if len(rows) > rows_that_fit:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return [lengths[row] for row in rows]

    batches = list(run_batches(work, lengths, budget))
    assert sorted(row for rows, _ in batches for row in rows) == list(range(len(lengths)))
    assert [length for _, done in batches for length in done] == sorted(lengths, reverse=True)


def test_a_row_that_never_fits_is_reported():
    def work(rows):
        raise torch.OutOfMemoryError

    with pytest.raises(InputError, match="single text of 9 tokens"):
        list(run_batches(work, [9, 3], 100))


def test_impossible_requests(model):
    with pytest.raises(InputError, match="32,768 tokens at most"):
        model.generate([[1] * 32_760], 16)
    with pytest.raises(InputError, match="max_new_tokens"):
        model.generate([[1]], 0)
    with pytest.raises(InputError, match="overflowed"):
        model.generate([torch.full((1, 32), torch.inf)], 2)


def test_broken_model_folders(base, tmp_path):
    with pytest.raises(InputError, match=r"no config\.json"):
        LanguageModel.load(tmp_path, "cpu")
    file = shutil.copytree(base, tmp_path / "copy") / "model.safetensors"
    tensors = load_file(base / file.name)
    del tensors["model.norm.weight"]
    save_file(tensors, file)
    with pytest.raises(InputError, match=r"no weights for model\.norm\.weight"):
        LanguageModel.load(file.parent, "cpu")
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="download it again"):
        LanguageModel.load(file.parent, "cpu")


def test_weights_of_other_sizes_are_refused(base, tmp_path):
    config = shutil.copytree(base, tmp_path / "copy") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"intermediate_size": 50}))
    with pytest.raises(InputError, match="Cannot load the model"):
        LanguageModel.load(config.parent, "cpu")


def test_a_released_vocabulary_that_splits_differently_is_reported(model, capsys):
    warn_of_other_ids(model.model.config, model.tokenizer)
    assert not capsys.readouterr().err
    warn_of_other_ids(MistralConfig(), model.tokenizer)
    assert "trained with [733, 28748, 16289, 28793]" in capsys.readouterr().err
