"""What config/paper.yaml asks of the experiments between papers, and what is said if it cannot."""

from collections import Counter

import pytest
import yaml
from support.runs import PAPER

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.mixing.pairs import FAR, NEAR, Pair
from doc2lora_lab.experiments.plans import read_entries
from doc2lora_lab.experiments.requests import Paper
from doc2lora_lab.reporting.tables import as_markdown
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.settings.protocols import merge
from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.steps.decoding_plan import DecodingPlan
from doc2lora_lab.steps.decoding_requests import plan_mixing, plan_paraphrases
from doc2lora_lab.steps.decoding_summaries import summarise
from doc2lora_lab.steps.labeling_plan import LabelingPlan
from doc2lora_lab.steps.models import named
from doc2lora_lab.steps.pairs import Selection

CONFIG = yaml.safe_load(PAPER.read_text())


def planned(config=CONFIG, **changes):
    settings = load_settings(merge(config, changes))
    return settings, DecodingPlan(settings, LabelingPlan(settings))


def test_the_paper_plans_the_appendixs_6240_paraphrase_decodes(tmp_path):
    settings, plan = planned()
    pairs = [
        Pair(stratum, n, *(Paper(f"{stratum}{n}{side}", f"{stratum} {n}", side) for side in "ab"))
        for stratum in (NEAR, FAR)
        for n in range(1, settings.mixing.pairs.count + 1)
    ]
    selection = tmp_path / "pairs.json"
    selection.write_text(Selection(pairs=pairs, example=None, not_run=[]).model_dump_json())
    own, folders = settings.prompts, [tmp_path / "paraphrases", tmp_path / "mixing"]
    job = plan.curves("paraphrases") | {"selection": selection, "plan": folders[0]}
    plan_paraphrases(prompts=own.abstract_prompts, count=own.curve_pairs, **job)
    plan_mixing(**plan.curves("mixing"), selection=selection, plan=folders[1])

    paraphrased, mixed = ({(e.method, str(e.parts)) for e in read_entries(f)} for f in folders)
    assert len(read_entries(folders[0])) == len(paraphrased) == 6240
    assert Counter(m for m, _ in paraphrased) == {"d2l": 2080, "icae": 2080, "in_context": 2080}
    assert len(mixed) == 6 * 100 * 13
    assert len(paraphrased & mixed) == 6240 // 4  # Prompt 1 is not decoded again.


@pytest.mark.parametrize("published", [True, False])
def test_the_protocols(published):
    settings, plan = planned(protocol="as_published" if published else "appendix")
    usages = {usage.method: usage for usage in plan.curves("mixing")["usages"]}
    assert [m for m, u in usages.items() if u.norm == "rows"] == ["d2l"] * published
    assert [m for m, u in usages.items() if u.keywords] == ["d2l", "icae"] * published
    assert usages["t2l_factors"].max_new_tokens == (64 if published else 260)
    assert {(u.template, u.cleanup) for u in usages.values()} == {("{title}. {abstract}", "none")}
    assert plan.selects_by == ("sbert" if published else None)
    assert bool(plan.study("actpatch").notes) == published and not plan.study("table6").notes
    assert ("--" in settings.prompts.abstract_prompts[2]) == published
    assert plan.prompts()["blender"].norm == "none"
    ours, theirs = plan.actpatch()["blenders"]
    assert (ours.prompt == theirs.prompt) != published and not ours.keywords
    assert len({usage.prompt for usage in plan.actpatch_nodes()["usages"]}) == 1


def test_footnotes_name_hosted_models():
    settings, _ = planned()
    assert named(settings.methods["keyllm"]) == "KeyLLM (minimax/minimax-m3)"
    assert named(settings.judges["glm"]) == "GLM-5.3 Flash (z-ai/glm-5.3-flash)"


def test_what_shares_a_figure_differs_in_colour():
    settings, _ = planned()
    colours, benchmarks = settings.colours(), settings.benchmarks
    spaces = [
        settings.spaces[s] for s in (benchmarks.main, *benchmarks.rivals, *benchmarks.baselines)
    ]
    for shown in (spaces, settings.methods.values()):
        assert len({colours[entry.label] for entry in shown}) == len(shown)


def test_every_table_of_a_config_without_methods_says_why_it_is_empty(tmp_path):
    _, plan = planned({key: CONFIG[key] for key in ("openalex", "corpora", "spaces")})
    for name, job in plan.summaries().items():
        assert plan.scores_for(name) == []
        summarise(name, scores=[], summary=tmp_path / name, **job)
        summary = Summary.read(tmp_path / name)
        assert not summary.cells and "names no method" in as_markdown(summary)


@pytest.mark.parametrize(
    ("skip", "table", "reason"),
    [
        ("physics", "table1", "T2L (LoRA factors) (its corpus is skipped"),
        ("icae", "paraphrase_slopes", "ICAE (skipped"),
        ("sbert", "table6", "D2L (scorer is not set or is skipped)"),
        (
            "actpatch",
            "actpatch",
            "the judges' comparison (it needs the node labels of two methods)",
        ),
    ],
)
def test_a_skipped_part_is_named(skip, table, reason):
    assert reason in "; ".join(planned(skip=skip)[1].study(table).not_run)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mixing": {"methods": ["bertopic"]}}, "cannot decode a mixture"),
        ({"recipes": {"method": "in_context"}}, "recipes.method names 'in_context'"),
        ({"actpatch": {"baseline": "icae"}}, "not of the kind actpatch"),
        ({"methods": {"icae": {"space": "sbert"}}}, "cannot be decoded"),
        ({"prompts": {"curve_methods": ["d2"]}}, "did you mean 'd2l'"),
        ({"methods": {"in_context": {"message": "{prompt} {0.x}"}}}, "no other braces"),
    ],
)
def test_a_method_that_does_not_fit_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        planned(**changes)
