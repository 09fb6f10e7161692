import functools
import json

import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from support.tiny_encoders import POSITIONS, PROMPTS, TEXTS, WIDTH, plain_encoder, sentence_encoder
from transformers import AutoModel, AutoTokenizer, T5EncoderModel

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.text_encoder import TextEncoder

load = functools.partial(TextEncoder.load, dtype="float32")


@torch.no_grad()
def states(folder, text, architecture=AutoModel):
    """Token states from transformers alone, unbatched."""
    tokens = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    return architecture.from_pretrained(folder)(**tokens).last_hidden_state[0]


def assert_vector(z, expected):
    torch.testing.assert_close(z[0, 0, 0], expected, atol=1e-5, rtol=0)


@pytest.fixture(scope="module")
def sbert(tmp_path_factory):
    return sentence_encoder(tmp_path_factory.mktemp("sbert"), "mpnet")


def test_sbert_is_the_unit_mean_of_its_tokens(sbert):
    encoder = load(sbert)
    z = encoder.embed(["dark matter", *TEXTS])
    mean = states(sbert, "dark matter").mean(dim=0)
    assert_vector(z, mean / mean.norm())
    assert z.shape == (5, 1, 1, WIDTH) and encoder.pool(z).shape == (5, 1, WIDTH)
    assert encoder.embed([]).shape == (0, 1, 1, WIDTH)
    assert not z.is_inference()


def test_order_does_not_change_a_bit(sbert):
    encoder = load(sbert)
    texts = [f"{n:02} " + ("ab" if n % 3 else "  ") * 9 for n in range(80)]
    assert torch.equal(encoder.embed(texts), encoder.embed(texts[::-1]).flip(0))


def test_texts_are_cut_at_the_lower_of_the_two_limits(sbert):
    encoder = load(sbert)
    assert torch.equal(encoder.embed(["a b c d e"], max_tokens=4), encoder.embed(["a b"]))
    # MPNet's first two positions are unusable, and two tokens are special.
    longest = encoder.embed(["a " * (POSITIONS - 4)])
    assert torch.equal(encoder.embed(["a " * 500], max_tokens=10_000), longest)
    assert not torch.equal(encoder.embed(["a " * (POSITIONS - 5)]), longest)


def test_specter_is_the_first_token_of_title_separator_abstract(tmp_path):
    folder = plain_encoder(tmp_path)
    assert AutoTokenizer.from_pretrained(folder)("a[SEP]b").input_ids == [2, 4, 3, 5, 3]
    z = load(folder, pooling="cls").embed(["a[SEP]b"])
    assert_vector(z, states(folder, "a[SEP]b")[0])


def test_instructor_reads_its_instruction_but_does_not_pool_it(tmp_path):
    folder = sentence_encoder(tmp_path, "t5", normalize=False)
    tokens = states(folder, "task: dark matter", T5EncoderModel)
    z = load(folder, prompt="task: ", pool_prompt=False).embed(["dark matter"])
    assert_vector(z, tokens[len("task:") :].mean(dim=0))
    pooled = load(folder, prompt="task: ").embed(["dark matter"])
    assert_vector(pooled, tokens.mean(dim=0))


def test_embeddinggemma_takes_its_document_prompt_and_looks_both_ways(tmp_path):
    folder = sentence_encoder(tmp_path, "gemma3", normalize=False)
    z = load(folder, prompt_name="document").embed(["qed", "a longer text"])
    assert_vector(z, states(folder, PROMPTS["document"] + "qed").mean(dim=0))
    first, second = load(folder, pooling="cls").embed(["a b", "a c"])
    assert not torch.allclose(first, second)
    with pytest.raises(InputError, match="overflows in float16"):
        load(folder, dtype="float16")
    with pytest.raises(InputError, match="it has query, document"):
        load(folder, prompt_name="passage")


def test_gte_runs_built_in_and_its_remote_code_never(tmp_path):
    folder = sentence_encoder(tmp_path, "gte", pooling="cls", normalize=False)
    assert_vector(load(folder).embed(["qed", TEXTS[2]]), states(folder, "qed")[0])

    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "new", "auto_map": {"AutoConfig": "configuration.NewConfig"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="code of its own"):
        load(folder)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="Could not load the encoder"):
        load(tmp_path)


def test_weights_of_another_model_are_refused(tmp_path):
    folder = plain_encoder(tmp_path / "bert")
    (plain_encoder(tmp_path / "t5", "t5") / "model.safetensors").replace(
        folder / "model.safetensors"
    )
    with pytest.raises(InputError, match="would be random"):
        load(folder)


def test_truncated_weights_are_refused(tmp_path):
    file = plain_encoder(tmp_path) / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="Could not load the encoder"):
        load(tmp_path)


def test_a_model_without_a_transformer_is_refused(sbert, tmp_path):
    words = StaticEmbedding(AutoTokenizer.from_pretrained(sbert), embedding_dim=4)
    SentenceTransformer(modules=[words]).save(str(tmp_path), create_model_card=False)
    with pytest.raises(InputError, match="not a transformer"):
        load(tmp_path)


def test_gte_takes_its_first_token_even_from_a_copy_without_pooling_settings(tmp_path):
    bare = plain_encoder(tmp_path, "gte")
    z = TextEncoder.load(bare, dtype="float32").embed(TEXTS)
    assert torch.equal(z, TextEncoder.load(bare, dtype="float32", pooling="cls").embed(TEXTS))
    assert not torch.equal(z, TextEncoder.load(bare, dtype="float32", pooling="mean").embed(TEXTS))
