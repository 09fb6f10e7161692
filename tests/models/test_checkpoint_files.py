from fractions import Fraction
from pathlib import Path

import pytest
import torch
from support import tiny_models

from doc2lora_lab import Doc2Lora
from doc2lora_lab.errors import InputError
from doc2lora_lab.models import hub
from doc2lora_lab.models.baselines import icae, t2l
from doc2lora_lab.models.baselines.icae import Icae
from doc2lora_lab.models.baselines.t2l import TextToLora
from doc2lora_lab.models.d2l import model as d2l


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_models.language_model(tmp_path_factory.mktemp("base"))


def setting(path, value):
    def edit(content):
        key, *inner, name = path.split(".")
        vars(getattr(content[key], *inner) if inner else content[key])[name] = value

    return edit


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (setting("hypernet_config.per_rank_gen", False), "per_rank_gen is False"),
        (setting("hypernet_config.extra_modules", ["norm"]), "extra_modules"),
        (setting("hypernet_config.layer_indices", torch.tensor([0, 2])), "layer_indices"),
        (setting("hypernet_config.aggregator_config.shared_weights", True), "shared_weights"),
        (setting("hypernet_config.aggregator_config.num_blocks", 2), r"no tensor \S+layers\.1\."),
        (setting("hypernet_config.lora_config.target_modules", {"q_proj"}), "q_proj"),
        (setting("hypernet_config.feature_sizes", None), "incomplete"),
        (setting("ctx_encoder_args.ctx_encoder_type", "early_exit"), "early_exit"),
        (setting("ctx_encoder_args.ctx_encoder_last_layer", 1), "ctx_encoder_last_layer"),
        (lambda content: content.pop("hypernet_config"), "no hypernet_config"),
        (lambda content: content.pop("bias_A.down_proj"), "no tensor bias_A"),
        (lambda content: content.update({"head.bias": torch.ones(1)}), "unknown entry head.bias"),
        (lambda content: content.update({"head.weight": torch.ones(2, 16, 3)}), r"\[2, 16, 80\]"),
        (lambda content: content.update(note=Fraction(1, 3)), r"names fractions\.Fraction"),
    ],
)
def test_other_variants_of_d2l_are_refused_with_the_cause(base, tmp_path, edit, cause):
    with pytest.raises(InputError, match=cause):
        Doc2Lora.load(tiny_models.d2l_checkpoint(tmp_path, base, edit=edit))


def test_a_checkpoint_cannot_run_code(base, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = tiny_models.d2l_checkpoint(tmp_path, base, edit=lambda c: c.update(x=Touch()))
    with pytest.raises(InputError, match="could run code"):
        Doc2Lora.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_truncated_files(base, tmp_path, share):
    loaders = {
        tiny_models.d2l_checkpoint(tmp_path, base): Doc2Lora.load,
        tiny_models.icae_checkpoint(tmp_path, base): lambda path: Icae.load(path, base),
        tiny_models.t2l_checkpoint(tmp_path, base) / "hypermod.pt": lambda _: TextToLora.load(
            tmp_path
        ),
    }
    for path, load in loaders.items():
        content = path.read_bytes()
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(InputError, match="truncated") as refusal:
            load(path)
        assert "\n" not in str(refusal.value)


def test_files_of_another_model(base, tmp_path):
    folder = tiny_models.t2l_checkpoint(tmp_path, base, shared_AB_head=True)
    with pytest.raises(InputError, match="shared_AB_head is True"):
        TextToLora.load(folder)
    with pytest.raises(InputError, match="as Doc-to-LoRA checkpoints do"):
        Doc2Lora.load(folder / "hypermod.pt")
    with pytest.raises(InputError, match=r"no pytorch_model\.bin"):
        Doc2Lora.load(base)
    with pytest.raises(InputError, match="no tensor memory_token_embed"):
        Icae.load(base / "model.safetensors", base)


@pytest.mark.parametrize("sizes", [{"layers": 3}, {"hidden": 64}])
def test_a_base_model_that_does_not_fit(base, tmp_path, sizes):
    other = tiny_models.language_model(tmp_path / "other", **sizes)
    with pytest.raises(InputError, match="does not fit"):
        Doc2Lora.load(tiny_models.d2l_checkpoint(tmp_path, base), other)
    with pytest.raises(InputError, match="does not fit"):
        Icae.load(tiny_models.icae_checkpoint(tmp_path, base), other)
    with pytest.raises(InputError, match="does not fit"):
        TextToLora.load(tiny_models.t2l_checkpoint(tmp_path, base), other)


@pytest.mark.parametrize(
    ("name", "repository", "file"),
    [
        ("qwen3", "SakanaAI/doc-to-lora", "qwen_4b_d2l/checkpoint-20000/pytorch_model.bin"),
        ("Gemma2@v1", "SakanaAI/doc-to-lora@v1", "gemma_demo/checkpoint-80000/pytorch_model.bin"),
        ("lab/d2l", "lab/d2l", "pytorch_model.bin"),
        ("lab/d2l/a/b/@refs/pr/1", "lab/d2l@refs/pr/1", "a/b/pytorch_model.bin"),
        ("lab/d2l/a/mine.bin", "lab/d2l", "a/mine.bin"),
    ],
)
def test_hub_names(base, tmp_path, monkeypatch, name, repository, file):
    path = tiny_models.d2l_checkpoint((tmp_path / file).parent, base)
    path.rename(tmp_path / file)
    monkeypatch.setattr(hub, "locate", lambda *source: {(repository, (file,)): tmp_path}[source])
    assert d2l.sources(name) == [hub.Source(repository, (file,)), hub.Source(str(base))]


@pytest.mark.parametrize("name", ["qwen", "", "/no/such.bin", "./no/such", "runs/no/such.bin"])
def test_a_mistyped_path_is_not_taken_for_a_hub_name(tmp_path, monkeypatch, name):
    (tmp_path / "runs").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "locate", None)
    with pytest.raises(InputError, match=r"no checkpoint|not a checkpoint"):
        Doc2Lora.load(name)


def test_sources_name_all_that_is_read(base, tmp_path):
    folder = tiny_models.t2l_checkpoint(tmp_path, base, emb_model="Alibaba-NLP/gte-large-en-v1.5")
    checkpoint, *others = t2l.sources(folder)
    assert len(hub.local_files(checkpoint)) == 3
    assert [s.name for s in others] == [str(base), "alibaba-nlp-community/gte-large-en-v1.5"]
    assert icae.sources() == [
        hub.Source("sggetao/icae", ("mistral_7b_ft_icae.safetensors",)),
        hub.Source("mistralai/Mistral-7B-Instruct-v0.2"),
    ]


def test_generated_checkpoints_embed_and_decode(base, tmp_path):
    texts, on_cpu = ["Spin waves in a magnet", "Bees share a map", ""], {"device": "cpu"}
    folder = tiny_models.t2l_checkpoint(tmp_path, base)
    for space in (
        Doc2Lora.load(tiny_models.d2l_checkpoint(tmp_path, base), **on_cpu),
        Icae.load(tiny_models.icae_checkpoint(tmp_path, base), base, **on_cpu),
        *(TextToLora.load(folder, stage=stage, **on_cpu) for stage in ("task", "factors")),
    ):
        z = space.embed(texts)
        assert len(set(space.decode(z, "Which field?", 12))) > 1
        assert space.pool(z).shape == (3, z.shape[1], z.shape[3])
        assert space.embed([]).shape == (0, *z.shape[1:])
        assert space.decode(z[:0], "Which field?") == []
