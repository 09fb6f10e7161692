"""One judge's questions: which are settled in its journal, and asking the rest."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from doc2lora_lab.judging.judges import Answer, Judge
from doc2lora_lab.judging.questions import (
    ABSTAINED,
    ANSWERED,
    FAILED,
    Question,
    questions_of,
)
from doc2lora_lab.models.chat.endpoint import ModelGoneError
from doc2lora_lab.progress import Progress, say
from doc2lora_lab.store.agreement import TEXTS, distance, same_texts, spread
from doc2lora_lab.store.artefacts import Store
from doc2lora_lab.store.files import digest_of
from doc2lora_lab.store.journals import Journal
from doc2lora_lab.store.rechecks import Tolerance, say_accepted, set_aside

if TYPE_CHECKING:
    import pandas as pd

GONE = "its endpoint does not offer the model"


class CachedJudge:
    def __init__(
        self, label: str, judge: Judge, journal: Journal, questions: Iterable[Question]
    ) -> None:
        self.label, self.journal, self._judge = label, journal, judge
        self._keys = {
            question: digest_of(prompt)
            for question in dict.fromkeys(questions)
            if (prompt := judge.prompt(question)) is not None
        }
        self._distinct = {key: question for question, key in self._keys.items()}
        self._failures: dict[str, Answer] = {}
        self.calls = 0
        """How many questions have been put to the judge, with whatever result."""
        self.gone = False
        """Whether its endpoint turned out not to offer its model."""
        self.refresh()

    def __len__(self) -> int:
        """The number of distinct questions that the judge does not abstain from."""
        return len(self._distinct)

    def refresh(self) -> None:
        """Take in what other runs have added to the journal."""
        self._verdicts, self.damaged = self.journal.read()

    def pending(self) -> list[Question]:
        """The distinct questions without a verdict: one call each."""
        return [question for key, question in self._distinct.items() if key not in self._verdicts]

    def unreadable(self) -> list[Question]:
        """The pending questions whose reply held no verdict."""
        return [q for q in self.pending() if self._failures.get(self._keys[q], {}).get("replied")]

    def ask(self, questions: Sequence[Question], **notes: Any) -> None:
        """Ask once. Each verdict goes to the journal as it arrives, and nothing else does."""
        progress = Progress(f"Asking {self.label}", len(questions))

        def receive(question: Question, answer: Answer) -> None:
            key = self._keys[question]
            self.calls += 1
            if "verdict" in answer:
                self.journal.append(key, answer | notes)
                self._verdicts[key] = answer | notes
            else:
                self._failures[key] = answer
            progress.advance()

        try:
            if questions and not self.gone:
                self._judge.answer(questions, receive)
        except ModelGoneError as error:
            say(f"Warning: going on without {self.label}. {error}")
            self.gone = True

    def unchecked(self, code: str) -> list[Question]:
        """The questions whose verdicts that code has neither given nor been found to agree with."""
        return [
            question
            for key, question in self._distinct.items()
            if key in self._verdicts and not self.journal.is_valid_for(code, self._verdicts[key])
        ]

    def recheck(self, store: Store, code: str, tolerance: Tolerance) -> None:
        """Put a few questions of each earlier code again. If answers differ, the journal goes."""
        while doubted := self.unchecked(code):
            first, what = self._stored(doubted[0]), f"the verdicts of {self.label}"
            alike = [q for q in doubted if self._stored(q).get("code") == first.get("code")]
            if self._agrees(alike, tolerance(first)):
                self.journal.accept(code, first)
                say_accepted(what)
            else:
                set_aside(store, [self.journal.folder], what)
                self.refresh()

    def _agrees(self, alike: Sequence[Question], tolerance: float) -> bool:
        sample = [alike[row] for row in spread([len(str(q)) for q in alike], TEXTS)]
        again: dict[Question, Answer] = {}

        def write(positions: Sequence[int]) -> list[str]:
            self._judge.answer([sample[position] for position in positions], again.__setitem__)
            return [_words(again[sample[position]]) for position in positions]

        stored = list(map(self._stored, sample))
        if not same_texts(list(map(_words, stored)), write, tolerance):
            return False
        return distance(_scores(stored), _scores(again[q] for q in sample)) <= tolerance

    def _stored(self, question: Question) -> Answer:
        return self._verdicts[self._keys[question]]

    def reasons(self) -> list[str]:
        """Why each pending question has no verdict."""
        if self.gone:
            return [GONE] * len(self.pending())
        failures = [self._failures.get(self._keys[question], {}) for question in self.pending()]
        return [failure.get("failure", "not asked") for failure in failures]

    def receipt_entry(self) -> dict[str, Any]:
        return self.journal.receipt_entry(self._distinct.keys() & self._verdicts.keys())

    def verdicts(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """A question set with the judge's columns added."""
        keys = [self._keys.get(question) for question in questions_of(table)]
        answers = [self._verdicts.get(key, {}) if key else None for key in keys]
        columns = {
            "judge": [self.label] * len(table),
            "status": [ABSTAINED if a is None else ANSWERED if a else FAILED for a in answers],
            "verdict": [(answer or {}).get("verdict") for answer in answers],
            "altitude": [(answer or {}).get("altitude") for answer in answers],
        }
        return table.assign(**columns).astype(dict.fromkeys(columns, "str"))


def _words(answer: Answer) -> str:
    return " ".join(str(answer[key]) for key in ("verdict", "altitude", "reply") if key in answer)


def _scores(answers: Iterable[Answer]) -> np.ndarray:
    """The numbers that the verdicts rest on, as one row."""
    return np.array([[x for a in answers for key in ("logits", "cosines") for x in a.get(key, [])]])
