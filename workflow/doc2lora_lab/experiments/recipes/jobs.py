"""The jobs that a config asks of this experiment, or why it cannot run."""

from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.jobs import NamedMethods, table_context
from doc2lora_lab.experiments.shared.pairs.jobs import PairJobs
from doc2lora_lab.resources import PACKAGE
from doc2lora_lab.runner.stamps import Job
from doc2lora_lab.settings.run import Settings

_SHIPPED = [PACKAGE / f"experiments/recipes/{name}.txt" for name in ("cacio_e_pepe", "kake_udon")]


class RecipeJobs:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._own = settings, settings.recipes
        self._named = NamedMethods(settings, "recipes.method", [self._own.method])
        self.methods = self._named.running
        self.documents = list(self._own.documents or _SHIPPED)

    def requests(self) -> Job:
        own, (method,), pairs = self._own, self.methods, PairJobs(self._settings)
        asked = {
            "Recipe": (own.prompt, own.max_new_tokens),
            own.question: (own.question, own.question_max_new_tokens),
        }
        return {
            "builders": {
                heading: pairs.blender(method, "recipes", *question, template="{title}")
                for heading, question in asked.items()
            },
            "weights": own.weights,
            "origin": "" if own.documents else ", both model-written and not the paper's",
        }

    def context(self) -> TableContext:
        return table_context(self._settings, self.methods, self._named.not_run)
