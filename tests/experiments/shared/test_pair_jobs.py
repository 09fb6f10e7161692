"""What config/paper.yaml asks of the experiments between papers, and what is said if it cannot."""

from collections import Counter

import pytest
import yaml
from support.runs import PAPER

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.actpatch import tables as actpatch_tables
from doc2lora_lab.experiments.actpatch.jobs import ActPatchJobs
from doc2lora_lab.experiments.mixing import tables as mixing_tables
from doc2lora_lab.experiments.mixing.jobs import MixingJobs
from doc2lora_lab.experiments.mixing.requests import plan
from doc2lora_lab.experiments.prompts import tables as prompt_tables
from doc2lora_lab.experiments.prompts.jobs import CurveJobs, PointJobs
from doc2lora_lab.experiments.prompts.requests import plan_curves
from doc2lora_lab.experiments.recipes import tables as recipe_tables
from doc2lora_lab.experiments.recipes.jobs import RecipeJobs
from doc2lora_lab.experiments.shared.pairs.jobs import PairJobs
from doc2lora_lab.experiments.shared.pairs.sampling import FAR, NEAR, Pair
from doc2lora_lab.experiments.shared.pairs.selection import Selection
from doc2lora_lab.methods.plans import read_entries
from doc2lora_lab.methods.requests import Paper
from doc2lora_lab.rendering.tables import as_markdown
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.settings.protocols import merge
from doc2lora_lab.stages.models import named
from doc2lora_lab.stats.summary import Summary

CONFIG = yaml.safe_load(PAPER.read_text())


def planned(config=CONFIG, **changes):
    return load_settings(merge(config, changes))


def contexts(settings):
    """Of every table."""
    summaries = [jobs(settings).summaries() for jobs in (MixingJobs, PointJobs, CurveJobs)]
    by_name = {name: job["context"] for each in summaries for name, job in each.items()}
    return by_name | {"actpatch": ActPatchJobs(settings).context()}


def test_the_paper_plans_the_appendixs_6240_paraphrase_decodes(tmp_path):
    settings = planned()
    pairs = [
        Pair(stratum, n, *(Paper(f"{stratum}{n}{side}", f"{stratum} {n}", side) for side in "ab"))
        for stratum in (NEAR, FAR)
        for n in range(1, settings.mixing.pairs.count + 1)
    ]
    selection = tmp_path / "pairs.json"
    selection.write_text(Selection(pairs=pairs, example=None, not_run=[]).model_dump_json())
    folders = [tmp_path / "paraphrases", tmp_path / "mixing"]
    plan_curves(**CurveJobs(settings).requests(), selection=selection, plan=folders[0])
    plan(**MixingJobs(settings).requests(), selection=selection, plan=folders[1])

    paraphrased, mixed = ({(e.method, str(e.parts)) for e in read_entries(f)} for f in folders)
    assert len(read_entries(folders[0])) == len(paraphrased) == 6240
    assert Counter(m for m, _ in paraphrased) == {"d2l": 2080, "icae": 2080, "in_context": 2080}
    assert len(mixed) == 6 * 100 * 13
    assert len(paraphrased & mixed) == 6240 // 4  # Prompt 1 is not decoded again.


@pytest.mark.parametrize("published", [True, False])
def test_the_protocols(published):
    settings = planned(protocol="as_published" if published else "appendix")
    builders = {builder.method: builder for builder in MixingJobs(settings).requests()["builders"]}
    assert [m for m, u in builders.items() if u.norm == "rows"] == ["d2l"] * published
    assert [m for m, u in builders.items() if u.keywords] == ["d2l", "icae"] * published
    assert builders["t2l_factors"].max_new_tokens == (64 if published else 260)
    assert {(u.template, u.cleanup) for u in builders.values()} == {("{title}. {abstract}", "none")}
    assert PairJobs(settings).selects_by == ("sbert" if published else None)
    assert bool(contexts(settings)["actpatch"].notes) == published
    assert not contexts(settings)["table6"].notes
    assert ("--" in settings.prompts.abstract_prompts[2]) == published
    assert PointJobs(settings).requests()["blender"].norm == "none"
    ours, theirs = ActPatchJobs(settings).requests()["blenders"]
    assert (ours.prompt == theirs.prompt) != published and not ours.keywords
    assert (
        len({builder.prompt for builder in ActPatchJobs(settings).node_requests()["builders"]}) == 1
    )


def test_footnotes_name_hosted_models():
    settings = planned()
    assert named(settings.methods["keyllm"]) == "KeyLLM (minimax/minimax-m3)"
    assert named(settings.judges["glm"]) == "GLM-5.3 Flash (z-ai/glm-5.3-flash)"


def test_what_shares_a_figure_differs_in_colour():
    settings = planned()
    colours, benchmarks = settings.colours(), settings.benchmarks
    spaces = [
        settings.spaces[s] for s in (benchmarks.main, *benchmarks.rivals, *benchmarks.baselines)
    ]
    for shown in (spaces, settings.methods.values()):
        assert len({colours[entry.label] for entry in shown}) == len(shown)


def test_every_table_of_a_config_without_methods_says_why_it_is_empty(tmp_path):
    settings = planned({key: CONFIG[key] for key in ("openalex", "corpora", "spaces")})
    for jobs, tables in [
        (MixingJobs, mixing_tables),
        (PointJobs, prompt_tables),
        (CurveJobs, prompt_tables),
    ]:
        assert jobs(settings).scores() == []
        for name, job in jobs(settings).summaries().items():
            tables.summarise(name, scores=[], summary=tmp_path / name, **job)
    patching = ActPatchJobs(settings)
    actpatch_tables.summarise(patching.context(), 10, [], tmp_path / "actpatch")
    actpatch_tables.summarise_sweep(patching.sweep_context(), [], tmp_path / "sweep")
    recipe_tables.summarise(RecipeJobs(settings).context(), [], tmp_path / "recipes")
    summaries = list(map(Summary.read, tmp_path.iterdir()))
    assert len(summaries) == 11
    assert all(not s.cells and "no method was chosen" in as_markdown(s) for s in summaries)


@pytest.mark.parametrize(
    ("skip", "table", "reason"),
    [
        ("physics", "table1", "T2L (LoRA factors) (its corpus is skipped"),
        ("icae", "paraphrase_slopes", "ICAE (skipped"),
        (
            "sbert",
            "table6",
            "D2L (the run has no encoder to score decoded texts",
        ),
        (
            "actpatch",
            "actpatch",
            "the judges' comparison (it needs the node labels of two methods)",
        ),
    ],
)
def test_a_skipped_part_is_named(skip, table, reason):
    assert reason in "; ".join(contexts(planned(skip=skip))[table].not_run)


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
