"""Questions to verdicts. An experiment adds the name of its question set to QUESTION_SETS."""

QUESTIONS = f"{RUN}/questions/{{name}}.parquet"
QUESTION_SETS = []


def verdicts_of(name):
    """One Parquet file per judge, in the config's order. Empty if there are no judges."""
    return [f"{RUN}/verdicts/{name}/{judge}.parquet" for judge in settings.active_judges()]
