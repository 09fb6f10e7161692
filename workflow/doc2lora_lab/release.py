"""Which doc2lora-lab this is."""

import json
import subprocess
import tomllib
from contextlib import suppress
from importlib import metadata

from doc2lora_lab.resources import workflow_root


def release() -> str:
    """Its version and, in a clone or if pip took it from git, its commit."""
    installed = metadata.distribution("doc2lora-lab")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    commit = origin.get("vcs_info", {}).get("commit_id", "")[:12]
    version, root = installed.version, workflow_root()
    if (root / ".git").exists():
        # What pip noted of an editable install is as old as the install.
        version = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]["version"]
        describe = ["git", "describe", "--always", "--abbrev=12", "--exclude=*", "--dirty=, edited"]
        with suppress(OSError):
            done = subprocess.run(describe, cwd=root, capture_output=True, text=True)
            commit = done.stdout.strip()
    return f"doc2lora-lab {version}{f' (commit {commit})' * bool(commit)}"
