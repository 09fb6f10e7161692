import pytest
from support import tiny_encoders, tiny_models
from support.runs import write_config
from support.small_run import command
from support.stand_in_gpu import stand_in_gpu

from doc2lora_lab.check import smoke, trials
from doc2lora_lab.scheduling import workloads
from doc2lora_lab.scheduling.rates import Rate, keep_rate, rate_of
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.store.files import write_json


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(trials, "_SENTENCES_A_TEXT", 1)
    monkeypatch.setattr(trials, "_NEW_TOKENS", 4)
    base = str(tiny_models.language_model(tmp_path / "base"))
    checkpoint = str(tiny_models.d2l_checkpoint(tmp_path / "d2l", base))
    hosted = {"kind": "endpoint", "url": "http://localhost:1/v1", "model": "any"}
    corpus = {"source": {"kind": "motor_learning"}, "published_counts": {"papers": 72_000}}
    return {
        "corpora": {"papers": corpus},
        "spaces": {"d2l": {"kind": "d2l", "checkpoint": checkpoint}},
        "methods": {"context": {"kind": "in_context", "chat": {"kind": "local", "model": base}}},
        "judges": {
            "logits": {"kind": "logits", "model": base},
            "near": {"kind": "similarity", "model": str(tiny_encoders.sentence_encoder("encoder"))},
            "hosted": hosted,
        },
    }


def test_every_local_model_is_tried_on_the_gpu_and_its_rate_kept(config):
    models = smoke.local_models(load_settings(config))
    assert list(models) == ["spaces.d2l", "methods.context", "judges.logits", "judges.near"]
    with stand_in_gpu():
        found = [f for key in ["device", *models] for f in smoke.try_one(config, key, True)]
    assert {finding.level for finding in found} == {"ok"}
    said = "\n".join(finding.text for finding in found)
    assert "Stand-in with 40.0 GB, driver" in said and "In bfloat16, its vectors are within" in said
    rates = list(map(rate_of, models.values()))
    assert all(rate.answering > 0 and rate.device == "Stand-in" for rate in rates)
    assert rates[0].reading > 0


def test_wrong_vectors_are_a_problem_and_leave_no_rate(config, monkeypatch):
    monkeypatch.setattr("doc2lora_lab.models.batching.fetch", lambda z: (z if z.is_cpu else -z).cpu)
    with stand_in_gpu():
        assert smoke.try_one(config, "spaces.d2l", True)[-1].level == "problem"
    assert rate_of(load_settings(config).spaces["d2l"]) is None


def test_the_forecast_and_the_time_asked_for_follow_the_rate(config, tmp_path):
    space = load_settings(config).spaces["d2l"]
    write_json(record := tmp_path / "record.json", {"megabytes": 8000})
    guessed = workloads._running(record, space, (36_000, 0), 36_000).minutes
    keep_rate(space, Rate("A100", "2", reading=10))
    assert (guessed, workloads._running(record, space, (36_000, 0), 36_000).minutes) == (156, 180)
    file = write_config(tmp_path / "c.yaml", {key: config[key] for key in ("corpora", "spaces")})
    assert "takes about 2.0 hours on one A100" in command("check", "--config", file).stdout
