"""One model, loaded and run on a few texts on this machine."""

import gc
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch

from doc2lora_lab.check.findings import Finding, amount, ok, problem, warning
from doc2lora_lab.judging.questions import Pairwise
from doc2lora_lab.methods.requests import Group, Request
from doc2lora_lab.models.devices import choose_device
from doc2lora_lab.models.protocols import DecodableSpace
from doc2lora_lab.scheduling.rates import Rate
from doc2lora_lab.stages.models import runtime
from doc2lora_lab.store.agreement import FULL_PRECISION, HALF_PRECISION, distance

_SENTENCES = [
    "We study how spin waves travel through a thin magnetic film at low temperature.",
    "Neutron scattering shows that their speed falls as the film is made thinner.",
    "A simple model of coupled layers accounts for most of this change.",
    "Defects at the surface scatter the waves and shorten their lifetime.",
    "Numerical simulations of a large lattice agree with the measured spectrum.",
    "An applied field opens a gap, whose size grows in proportion to the field.",
    "These findings suggest a way to carry signals with very little loss of heat.",
]
_SENTENCES_A_TEXT = 18
"""About 300 tokens, as in a paper's title and abstract."""
_PROMPT, _NEW_TOKENS = "In one sentence, what is this paper about?", 64
_COMPARED = 2
_UNRELATED = 0.5
"""So far from float32, a vector is wrong and not rounded."""


def describe_device(name: str) -> str:
    device = choose_device(name)
    if device.type != "cuda":
        return f"The {device.type.upper()}, with torch {torch.__version__}."
    gpu, driver = torch.cuda.get_device_properties(device), "unknown"
    with suppress(OSError, subprocess.SubprocessError, IndexError):
        query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
        driver = subprocess.check_output(query, text=True, timeout=60).split()[0]
    return (
        f"{gpu.name} with {amount(gpu.total_memory / 1e6)}, driver {driver}, and torch "
        f"{torch.__version__} for CUDA {torch.version.cuda}."
    )


def try_model(section: str, model: Any, device: str) -> tuple[list[Finding], Rate]:
    """`section` is the part of the config that names it."""
    chosen, draw = choose_device(device), random.Random(0)
    count = 64 if chosen.type == "cuda" else 4
    texts = [" ".join(draw.choices(_SENTENCES, k=_SENTENCES_A_TEXT)) for _ in range(count)]
    name = torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else chosen.type.upper()
    rate, sample, said = Rate(name, str(torch.__version__)), None, ""

    if section == "spaces":
        model = model.with_texts(texts) if getattr(model, "fit_on", None) else model
        space = model.load(device)
        z, reading = _timed(lambda n: space.embed(texts[:n]), count)
        rate, sample = rate._replace(reading=reading), space.pool(z[:_COMPARED]).numpy()
        if isinstance(space, DecodableSpace):
            answers, speed = _timed(lambda n: space.decode(z[:n], _PROMPT, _NEW_TOKENS), count)
            rate, said = rate._replace(answering=speed), answers[0]
        space = None
    elif section == "judges":
        judge = model.judge("physics", device)
        questions = [Pairwise("Magnetism", "Spin waves", f"Markets {n}") for n in range(count)]
        _, speed = _timed(lambda n: judge.answer(questions[:n], lambda *_: None), count)
        rate = rate._replace(answering=speed)
    elif not hasattr(model, "chat"):
        labeler = model.load(device)
        requests = [Request(Group(texts=(text,)), _PROMPT, _NEW_TOKENS) for text in texts]
        answers, speed = _timed(lambda n: list(labeler.generate(requests[:n])), count)
        rate, said = rate._replace(answering=speed), answers[0]
    else:
        chat, turns = model.chat.load(device), [[{"role": "user", "content": t}] for t in texts]
        answers, speed = _timed(lambda n: chat.complete(turns[:n], _NEW_TOKENS), count)
        rate, said = rate._replace(answering=speed), answers[0]

    speeds = {"abstracts": rate.reading, "answers": rate.answering}
    done = " and ".join(f"{speed:.3g} {what}" for what, speed in speeds.items() if speed)
    found = [ok(f"{done} a second, in at most {_peak_memory(chosen)}.")]
    if said:
        found.append(ok(f"It wrote {' '.join(said.split())[:80]!r}."))
    if sample is not None:
        found += _against_float32(model, device, texts[:_COMPARED], sample)
    return found, rate


def _timed(work: Callable[[int], Any], count: int) -> tuple[Any, float]:
    """The result for so many items, and the items a second. A first one loads the model."""
    work(1)
    began = time.perf_counter()
    result = work(count)
    return result, count / (time.perf_counter() - began)


def _peak_memory(device: torch.device) -> str:
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    memory = f"{amount(host / (1e6 if sys.platform == 'darwin' else 1e3))} of main memory"
    # A worker's is another process's, and shows as none.
    if device.type == "cuda" and (peak := torch.cuda.max_memory_allocated(device)):
        return f"{amount(peak / 1e6)} of the GPU's and {memory}"
    return memory


def _against_float32(model: Any, device: str, texts: list[str], sample: Any) -> list[Finding]:
    used = runtime(model, device)
    dtype = used.get("dtype", "float32")
    if (used["device"], dtype) == ("cpu", "float32"):
        return []
    gc.collect()
    exact = model.model_copy(update={"dtype": "float32"} if "dtype" in used else {}).load("cpu")
    apart = distance(exact.pool(exact.embed(texts)).numpy(), sample)
    text = f"In {dtype}, its vectors are within {apart:.2%} of those of float32 on the CPU."
    if apart <= (FULL_PRECISION if dtype == "float32" else HALF_PRECISION):
        return [ok(text)]
    advice = "That is more than rounding should give. Try `dtype: float32`, or another torch."
    return [(warning if apart < _UNRELATED else problem)(f"{text} {advice}")]
