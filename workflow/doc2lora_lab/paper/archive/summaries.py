"""What a run from the archive says in place of the tables that need the papers themselves."""

from pathlib import Path

from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.store.files import write_text

TITLES = {
    "corpora": "Corpora",
    "funnels": "Funnels",
    "overlap": "Overlap with g_θ's training papers",
    "pooling": "Pooling",
}
_REASON = "the authors' archive holds scores, and not the papers behind them"
_CREDIT = """# The authors' archive

The scores and decodes are those of Mansuri, Zachariah and Kojaku, from the archive of their paper
"Doc2LoRA Provides Decodable Representations of Scientific Ideas": https://doi.org/10.5281/zenodo.22842861.
They made them from OpenAlex, the APS data set and S2AND.
"""


def describe(summaries: list[Path], attribution: Path) -> None:
    for path in summaries:
        caption = "This table is made from a run's own corpora."
        Summary(TITLES[path.stem], caption, [], not_run=[_REASON]).write(path)
    write_text(attribution, _CREDIT)
