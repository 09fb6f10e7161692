"""What a rule runs: `python -m doc2lora_lab.runner STAMP FILES`."""

import os
import sys

from doc2lora_lab.runner.fork_client import QUIET_LIBRARIES, run_forked

if __name__ == "__main__":
    os.environ.update(QUIET_LIBRARIES | dict(os.environ))
    if not run_forked(sys.argv[1:]):
        from doc2lora_lab.runner.step import run_step

        run_step(*sys.argv[1:])
