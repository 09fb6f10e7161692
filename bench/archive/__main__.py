"""`python -m bench.archive`: `--config archive` on generated scores as many as the authors'."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench.archive.inputs import write_inputs
from bench.comparison import anonymous_memory, in_fresh_process


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="doc2lora-archive-") as name:
        in_fresh_process(write_inputs, folder := Path(name))
        size = (folder / "doc2lora-results.tar.zst").stat().st_size
        command = ["-m", "doc2lora_lab.cli", "run", "--config", "archive", "--config", "copy.yaml"]
        began, peak = time.monotonic(), 0
        run = psutil.Popen([sys.executable, *command], cwd=folder, stdout=subprocess.DEVNULL)
        while run.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, anonymous_memory(run, *run.children(recursive=True)))
            time.sleep(0.2)
        if run.returncode:
            sys.exit("The run failed.")
        seconds = time.monotonic() - began
    print(f"\nAn archive of {size / 1e6:.0f} MB took {seconds:.0f} s and {peak / 1e9:.1f} GB.")


if __name__ == "__main__":
    main()
