"""`judging.max_calls`, as one cap for a run however often its judging job is started."""

from collections.abc import Sequence

from doc2lora_lab.experiments.judging.docket import Docket
from doc2lora_lab.experiments.judging.questions import Question
from doc2lora_lab.steps import run_lock
from doc2lora_lab.store.files import read_json, write_json


class CallBudget:
    """A run is one Snakemake command, and the count is kept beside that command's token."""

    def __init__(self, cap: int) -> None:
        self.cap, self.spent, self._token = cap, 0, run_lock.token()
        if self._token and (file := self._token.with_name("calls.json")).exists():
            self.spent = read_json(file).get(self._token.name, 0)

    @property
    def left(self) -> int:
        return max(0, self.cap - self.spent)

    def ask(self, docket: Docket, questions: Sequence[Question]) -> None:
        """Ask as many as the cap allows. They are counted beforehand, in case the job is killed."""
        if allowed := questions[: self.left]:
            spent, calls = self.spent, docket.calls
            self._keep(spent + len(allowed))
            try:
                docket.ask(allowed)
            finally:
                self._keep(spent + docket.calls - calls)

    def _keep(self, spent: int) -> None:
        self.spent = spent
        if self._token:
            write_json(self._token.with_name("calls.json"), {self._token.name: spent})
