"""The benchmark tasks, in the order of a table's rows. A corpus is scored on its `tasks`."""

from doc2lora_lab.experiments.retrieval.tasks import (
    collaboration,
    disambiguation,
    next_paper,
    topic,
)

TASKS = {
    task.name: task
    for task in [
        next_paper.TASK,
        topic.TASK,
        collaboration.TASK,
        disambiguation.TASK,
    ]
}
