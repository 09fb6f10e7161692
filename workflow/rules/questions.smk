# How an experiment reaches the judges: it writes QUESTIONS and adds the name to QUESTION_SETS.

QUESTIONS = f"{RUN}/questions/{{name}}.parquet"
QUESTION_SETS = []
VERDICTS = f"{RUN}/verdicts/{{name}}/{{judge}}.parquet"
JUDGES = settings.active_judges()


def verdicts_of(name):
    """One Parquet file per judge, in the config's order. Empty if there are no judges."""
    return expand(VERDICTS, name=name, judge=JUDGES)
