"""`python -m bench.waits`: how often the host would wait for a GPU, counted on the tests' stand-in.

A count at two lengths parts the waits of every step from those of starting and finishing.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from support import tiny_models
from support.stand_in_gpu import stand_in_gpu

from doc2lora_lab import Doc2Lora
from doc2lora_lab.transform.training import Recipe, train


def main() -> None:
    print("\n| Work | Waits for the device |\n|---|--:|")
    with tempfile.TemporaryDirectory() as name, stand_in_gpu() as gpu:

        def count(work: str, run: Callable[[int], object], steps: int) -> None:
            waits = []
            for length in (1, steps, 2 * steps):
                gpu.waits.clear()
                run(length)
                waits.append(gpu.waits.total())
            print(f"| {work} | {waits[2] - waits[1]} |")

        folder = Path(name)
        base = tiny_models.language_model(folder / "base")
        model = Doc2Lora.load(tiny_models.d2l_checkpoint(folder, base), dtype="float32")
        points = model.embed(["Spin waves.", "Quarks."])
        model._decoder.end_ids = []
        count("Decoding 64 more tokens", lambda n: model.decode(points, "Why?", n), 64)

        draw = np.random.default_rng(0)
        vectors, tuples = draw.normal(size=(60, 2, 8)), draw.integers(0, 60, (50, 4))

        def fit(steps: int) -> None:
            recipe, device = Recipe(steps=steps, batch_size=8), torch.device("cuda")
            train(vectors.__getitem__, tuples, recipe, device, folder / "checkpoint")

        count("Training g_θ for 100 more steps", fit, 100)


if __name__ == "__main__":
    main()
