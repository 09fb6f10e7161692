import pytest

from doc2lora_lab.errors import InputError
from doc2lora_lab.settings.loading import load_settings

SLICE = {"kind": "openalex", "issns": ["0031-9007"]}
API = {"api": True}


@pytest.mark.parametrize(
    ("openalex", "source", "message"),
    [
        ({}, SLICE, "corpora.a needs either"),
        (API | {"snapshot": "data"}, SLICE, "corpora.a needs either"),
        (API, {"kind": "openalex"}, "exactly one of scimago"),
        (API, SLICE | {"doi_file": "dois.txt"}, "exactly one of scimago"),
        (API, SLICE | {"issns": ["0031-900"]}, "issns.0"),
        (API, {"kind": "openalex_tuples"}, "set transform.tuples.file"),
    ],
)
def test_a_source_that_cannot_be_built_is_refused_before_any_job(openalex, source, message):
    spaces = {"d2l": {"kind": "d2l"}}
    with pytest.raises(InputError, match=message):
        load_settings(
            {"openalex": openalex, "corpora": {"a": {"source": source}}, "spaces": spaces}
        )
