"""`judging.max_calls`, as one cap for a run however often its judging job is started."""

from collections.abc import Sequence

from doc2lora_lab.judging.cached_judge import CachedJudge
from doc2lora_lab.judging.questions import Question
from doc2lora_lab.runner import run_lock
from doc2lora_lab.store.files import read_json, write_json


class CallBudget:
    """A run is one command of the user's, and the count is kept beside its token."""

    def __init__(self, cap: int) -> None:
        self.cap, self.spent, self._token = cap, 0, run_lock.token()
        self._command = self._token.name.partition(".")[0] if self._token else ""
        if self._token and (file := self._token.with_name("calls.json")).exists():
            self.spent = read_json(file).get(self._command, 0)

    @property
    def left(self) -> int:
        return max(0, self.cap - self.spent)

    def ask(self, cached: CachedJudge, questions: Sequence[Question]) -> None:
        """Ask as many as the cap allows. They are counted beforehand, in case the job is killed."""
        if allowed := questions[: self.left]:
            spent, calls = self.spent, cached.calls
            self._keep(spent + len(allowed))
            try:
                cached.ask(allowed)
            finally:
                self._keep(spent + cached.calls - calls)

    def _keep(self, spent: int) -> None:
        self.spent = spent
        if self._token:
            write_json(self._token.with_name("calls.json"), {self._command: spent})
