"""What is taken out of an abstract, and what is not."""

import html

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doc2lora_lab.corpora.own.cleaning import without_markup, without_notice


def cleaned(text):
    return without_notice(without_markup(text))[0]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("<jats:title>Abstract</jats:title><jats:p>One.</jats:p><jats:p>Two.", "One. Two."),
        ("&lt;i&gt;E. coli&lt;/i&gt; &amp;amp; H<inf>2</inf>O<br/>too", "E. coli & H2O too"),
        ("It works. (C) 2004 Elsevier B.V. All rights reserved.", "It works."),
        ("It works.Copyright © 2021 The Authors. Published by X.", "It works."),
        ("It works. (PsycInfo Database Record (c) 2020 APA, all rights reserved)", "It works."),
        ("It works. This article is protected by copyright. All rights reserved.", "It works."),
        ("© 2018 Elsevier B.V.It works.", "It works."),
        ("© 2018, The Author(s). It works. It does.", "It works. It does."),
        ("© 2020 The AuthorsSleep helps adults. We test it.", "Sleep helps adults. We test it."),
        ("© 2020 The Author(s)Sleep helps. We test it.", "Sleep helps. We test it."),
        ("© 2020 Elsevier Masson SASSleep helps. We test it.", "Sleep helps. We test it."),
        ("© 2020 IEEE Deep nets learn. We test it.", "Deep nets learn. We test it."),
        ("© 2020Deep nets learn. We test it.", "Deep nets learn. We test it."),
        ("© 2020 The Authors. Published by Elsevier Ltd. It works.", "It works."),
        (
            "AbstractIt works. © 2020 X. This is an open access article under a licence.",
            "It works.",
        ),
        ("It works. [ABSTRACT FROM AUTHOR]", "It works."),
        (r"Abstract: It works.\n\nIt does.", "It works. It does."),
        ("© 2020 Ng and Li. Nets learn. We test it.", "Nets learn. We test it."),
    ],
)
def test_markup_and_notices_go(written, meant):
    assert cleaned(written) == meant


@pytest.mark.parametrize(
    "text",
    [
        "Gains were small (p <0.05 and n> 9), and a<b, c>d.",
        "The values <T>, <p> and <a|b> vanish for $x<y$.",
        "R&D &notes; AT&T.",
        "We ask why. Copyright law of 1976 is the cause.",
        "We saw (a) few, (b) more. (c) 2000 patients left.",
        "We did (a) x, (b) y. (c) 2010 Census data were used. We find a lot.",
        "Balance improved with Wii Fit © 2008 software in 24 older adults, and falls were reduced.",
        "We ask why. Copyright 1976 Act provisions are the cause.",
        "Abstract Meaning Representation is a graph. Abstract-level features help.",
        "It works. © 2019 Example Press. 我们发现睡眠有助于记忆。",
        "We used Matlab© to fit it. It works.",
    ],
)
def test_what_only_looks_like_them_stays(text):
    assert cleaned(text) == text


@given(st.lists(st.text("ab<>&=1.", min_size=1), min_size=1).map(" ".join))
def test_text_comes_back_from_html(text):
    assert without_markup(f"<p><i>{html.escape(text)}</i></p>") == text


def one_of(text):
    return st.sampled_from(text.split("|"))


# Each part has words or signs that a notice, a heading or a tag also has.
sentences = st.tuples(
    one_of(
        "We|Wii Fit © 2008|SPSS (IBM Corp. © 2019)|Copyright 1976 Act provisions|Copyright holders|"
        "Abstract concepts|Abstract State Machines|(c) 2010 Census data|Published by Elsevier, it|"
        "The SF-36 (c) 1992 form|All rights reserved to states|The mean <T>|E. coli|The Authors"
    ),
    one_of("reduced|raised|did not predict|outlasted|was licensed for"),
    one_of(
        "falls in 24 adults|thaw (p <0.05 and n> 9)|R&D at AT&T|use of MATLAB © 2019 MathWorks Inc|"
        "open access|the Database Record count|$x<y$ for \\nu|sales [12]|U.S. Government works"
    ),
).map(lambda parts: " ".join(parts) + ".")
notices = one_of(
    "| © 2021 Example Press, Inc. All rights reserved.| Copyright © 2019 The Author(s).|"
    " (PsycInfo Database Record (c) 2020 APA, all rights reserved)| [Extracted from the article]"
)


@settings(max_examples=500, derandomize=True)
@given(st.lists(sentences, min_size=1, max_size=4).map(" ".join), notices)
def test_ordinary_sentences_stay_whole_with_or_without_a_notice(text, notice):
    assert without_notice(without_markup(text + notice)) == (
        text,
        [notice.strip()] if notice else [],
    )


def test_real_abstracts_without_notices_lose_only_a_heading(reference):
    abstracts = pd.read_parquet(reference / "data/hep_th/papers.parquet")["abstract"].dropna()
    removed = {text for abstract in abstracts for text in without_notice(abstract)[1]}
    assert {text.lower().rstrip(":") for text in removed} == {"abstract"}
