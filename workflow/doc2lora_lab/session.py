"""From what a user asks for to the chosen space, for the commands and for Python alike."""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from doc2lora_lab.errors import InputError, exit_on_input_error
from doc2lora_lab.explore.choices import Need, choose
from doc2lora_lab.explore.encoder import Encoder
from doc2lora_lab.resources import WORKDIR
from doc2lora_lab.settings.config_files import read_configs
from doc2lora_lab.store.artefacts import DamageError


class Session:
    """One space in one working directory. Its scratch folder goes when it is closed or dropped."""

    def __init__(
        self,
        need: Need,
        papers: Sequence[Path],
        checkpoint: str | None,
        configs: Sequence[Path],
        space: str | None,
        workdir: Path,
        adapted: bool = False,
        is_command: bool = False,
    ) -> None:
        """A command may change the process's directory. A Python caller's is left alone."""
        for file in (*papers, *configs):
            if not file.is_file():
                raise InputError(
                    f"{file} is not a file." if file.exists() else f"There is no file {file}."
                )
        if checkpoint is not None and space is not None:
            raise InputError("Give --checkpoint or --space, not both.")
        if checkpoint is not None and adapted:
            raise InputError("A g_θ belongs to a config's space. Give --space, not --checkpoint.")
        if checkpoint and Path(checkpoint).exists():
            checkpoint = str(Path(checkpoint).absolute())
        if space and "/" in space and Path(space).exists():
            space = str(Path(space).absolute())
        papers, configs = ([file.absolute() for file in files] for files in (papers, configs))
        workdir.mkdir(parents=True, exist_ok=True)
        self._workdir, self._unchecked, self._is_command = workdir.absolute(), adapted, is_command
        self._asked = {"need": need, "papers": papers, "configs": configs, "space": space}
        with self._in_workdir():
            config = read_configs(configs) if configs else {}
            self.choice = choose(config, need, papers, space, checkpoint)
            self._scratch = tempfile.TemporaryDirectory(prefix="doc2lora-lab-")
            self._encoder = Encoder(self.choice, Path(self._scratch.name), adapted)

    @contextlib.contextmanager
    def working(self) -> Iterator[Encoder]:
        """Meanwhile the store and a config's paths start at the working directory."""
        try:
            with self._in_workdir(), self.choice.revisions():
                if self._unchecked:
                    self._check_transform()
                    self._unchecked = False
                yield self._encoder
        except DamageError as error:
            # The usual advice is an audit, which needs a run.
            raise InputError(f"{error.folder} is damaged. Delete it, and try again.") from error

    def close(self) -> None:
        self._scratch.cleanup()

    @contextlib.contextmanager
    def _in_workdir(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self._is_command:
                stack.enter_context(contextlib.chdir(self._workdir))
            else:
                stack.callback(WORKDIR.reset, WORKDIR.set(self._workdir))
            yield

    def _check_transform(self) -> None:
        if not self._is_command:
            self._check_apart()
            return
        from doc2lora_lab.audit import trained

        settings, name = self.choice.settings, self.choice.space_name
        receipt = self.choice.transform("adapted")
        trained.require_current(settings, name, receipt, lambda: self._encoder.record)

    def _check_apart(self) -> None:
        """A run's records hold paths that start at its directory, so another process reads them."""
        command = [sys.executable, "-m", __name__, json.dumps(self._asked, default=str)]
        done = subprocess.run(command, cwd=self._workdir, capture_output=True, text=True)
        if done.returncode:
            raise InputError(done.stderr.strip().rpartition("\n")[2].removeprefix("Error: "))


def _require_current_transform(asked: dict[str, Any]) -> None:
    papers, configs = (list(map(Path, asked[key])) for key in ("papers", "configs"))
    session = Session(asked["need"], papers, None, configs, asked["space"], Path(), True, True)
    with session.working():
        session.close()


if __name__ == "__main__":
    with exit_on_input_error():
        _require_current_transform(json.loads(sys.argv[1]))
