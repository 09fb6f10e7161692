# What several experiments draw on: the paper's setup, the hierarchy's nodes, and pairs of papers.

from doc2lora_lab.experiments.shared.nodes.jobs import NodeJobs, picks_central
from doc2lora_lab.experiments.shared.pairs.jobs import PairJobs
from doc2lora_lab.paper.jobs import PaperJobs

with exit_on_input_error():
    paper = PaperJobs(settings)
nodes = NodeJobs(settings)
pairs = PairJobs(settings)

NODE_CORPUS = CORPUS.format(corpus=nodes.corpus)
PAIR_CORPUS = CORPUS.format(corpus=pairs.corpus)
PAIRS = f"{RUN}/plans/pairs.json"


if not pairs.selection_obstacle():

    use rule step as select_pairs with:
        input:
            stamp=stamps.once("experiments.shared.pairs.selection.select", **pairs.selection()),
            corpus=PAIR_CORPUS,
            reference=(embeddings_of(pairs.selects_by, pairs.corpus) if pairs.selects_by else []),
        output:
            selection=PAIRS,
        log:
            f"{LOGS}/plan/pairs.log",
