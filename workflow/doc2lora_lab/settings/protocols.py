"""The two protocols, as presets of ordinary settings. The defaults are the `appendix` preset."""

from typing import Any

from doc2lora_lab.models.d2l.prompts import ABSTRACT_PROMPTS

AS_PUBLISHED: dict[str, Any] = {
    "benchmarks": {
        "next_paper": {
            "query": "author",
            "negatives": 10,
            "max_queries": None,
            "max_authors": 4000,
        },
        "collaboration": {
            "sampling": "neighbourhoods",
            "exclude_coauthors": "window",
            # The authors set no limit. This one only keeps a giant team from filling the pool.
            "max_team": 1000,
            "min_authorships": [1000, 500],
        },
        "disambiguation": {"resample": "pooled", "split_seed": 42},
    },
    "labeling": {"references": "published", "members": {"central_among": "node"}, "panel": "whole"},
    "mixing": {
        "pairs": {"selection": "distant"},
        "renormalize": True,
        "min_words": 6,
        "resamples": 2000,
    },
    "prompts": {"abstract_prompts": [prompt.replace("–", "--") for prompt in ABSTRACT_PROMPTS]},
    "bootstrap": {"errors": "published", "centre": "replicates"},
}


PRESETS: dict[str, dict[str, Any]] = {"appendix": {}, "as_published": AS_PUBLISHED}


def with_protocol(config: dict[str, Any], protocol: str) -> dict[str, Any]:
    """A config with a protocol's presets beneath it, so that whatever it sets itself holds.

    A config's block named after the protocol adds presets that concern its corpora and models.
    """
    own = {key: value for key, value in config.items() if key not in PRESETS}
    return merge(merge(PRESETS[protocol], config.get(protocol)), own)


def merge(below: Any, above: Any) -> Any:
    if not isinstance(below, dict):
        return above
    if not isinstance(above, dict):
        return below if above is None else above
    # Keys keep the order of `above`, which decides the order of rows and columns.
    merged = {key: merge(below.get(key), value) for key, value in above.items()}
    return merged | {key: value for key, value in below.items() if key not in above}
