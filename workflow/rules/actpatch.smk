# The comparison with ActPatch (appendix E). mixing.smk summarises its scores.

PATCHED_LABELS = GENERATIONS.format(experiment="actpatch_nodes")

if runs("actpatch"):

    rule plan_actpatch:
        input:
            stamp=stamps.once("decoding_requests.plan_actpatch", **decoding.actpatch()),
            corpus=PAIR_CORPUS,
            selection=[] if decoding.pairs_obstacle() else [PAIRS],
        output:
            plan=directory(PLAN.format(experiment="actpatch")),
        log:
            f"{LOGS}/plan/actpatch.log",
        params:
            files=files_of,
        shell:
            STEP

    rule score_actpatch:
        input:
            **assessed("actpatch"),
            stamp=stamps.once("decoding_scores.score_actpatch"),
        output:
            identified=DECODE_SCORES.format(scores="actpatch/identified"),
            swept=DECODE_SCORES.format(scores="actpatch/swept"),
            midpoints=DECODE_SCORES.format(scores="actpatch/midpoints"),
        log:
            f"{LOGS}/score/actpatch.log",
        params:
            files=files_of,
        shell:
            STEP


# An experiment of its own, so that the judges do not wait for the sweep.
if runs("actpatch_nodes"):

    rule plan_actpatch_nodes:
        input:
            stamp=stamps.once("decoding_requests.plan_actpatch_nodes", **decoding.actpatch_nodes()),
            corpus=CORPUS.format(corpus=labeling.corpus),
            central=central_members(decoding.actpatch_nodes()["usages"]),
        output:
            plan=directory(PLAN.format(experiment="actpatch_nodes")),
        log:
            f"{LOGS}/plan/actpatch_nodes.log",
        params:
            files=files_of,
        shell:
            STEP

    rule score_actpatch_nodes:
        input:
            stamp=stamps.once("labeling_scores.score_overlap", study=decoding.study("actpatch")),
            generations=PATCHED_LABELS,
        output:
            scores=DECODE_SCORES.format(scores="actpatch_nodes/overlap"),
        log:
            f"{LOGS}/score/actpatch_nodes.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP


if decoding.methods("actpatch_verdicts"):
    QUESTION_SETS.append("actpatch")

    rule ask_actpatch_nodes:
        input:
            stamp=stamps.once(
                "decoding_requests.ask_actpatch_nodes", study=decoding.study("actpatch")
            ),
            generations=PATCHED_LABELS,
        output:
            questions=QUESTIONS.format(name="actpatch"),
        log:
            f"{LOGS}/questions/actpatch.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP

    rule score_actpatch_verdicts:
        input:
            stamp=stamps.once("labeling_scores.score_round_robin"),
            generations=PATCHED_LABELS,
            verdicts=verdicts_of("actpatch"),
        output:
            scores=DECODE_SCORES.format(scores="actpatch_verdicts/decisions"),
        log:
            f"{LOGS}/score/actpatch_verdicts.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP
