"""From what a user asks for to the chosen space, for the commands and for Python alike."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from doc2lora_lab.errors import InputError
from doc2lora_lab.explore.choices import Need, choose
from doc2lora_lab.explore.encoder import Encoder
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
    ) -> None:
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
        self._workdir, self._unchecked = workdir.absolute(), adapted
        with contextlib.chdir(workdir):
            config = read_configs(configs) if configs else {}
            self.choice = choose(config, need, papers, space, checkpoint)
        self._scratch = tempfile.TemporaryDirectory(prefix="doc2lora-lab-")
        self._encoder = Encoder(self.choice, Path(self._scratch.name), adapted)

    @contextlib.contextmanager
    def working(self) -> Iterator[Encoder]:
        """Inside the working directory, from which the store and a config's paths start."""
        try:
            with contextlib.chdir(self._workdir), self.choice.revisions():
                if self._unchecked:
                    self._check_transform()
                yield self._encoder
        except DamageError as error:
            # The usual advice is an audit, which needs a run.
            raise InputError(f"{error.folder} is damaged. Delete it, and try again.") from error

    def close(self) -> None:
        self._scratch.cleanup()

    def _check_transform(self) -> None:
        from doc2lora_lab.audit import trained

        settings, name = self.choice.settings, self.choice.space_name
        trained.require_current(settings, name, self.choice.transform("adapted"))
        trained.require_same_model(settings, name, self._encoder.record)
        trained.require_same_code(settings, name, self.choice.transform("adapted"))
        self._unchecked = False
