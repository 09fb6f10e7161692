import datetime
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doc2lora_lab.corpora.readers.dates import day_comes_first, month_of, year_month
from doc2lora_lab.corpora.readers.lists import AuthorSurvey, author_names


def split_column(cells):
    survey = AuthorSurvey()
    for cell in cells:
        survey.add(cell)
    separator = survey.separator()
    return separator and [author_names(cell, separator) for cell in cells]


@pytest.mark.parametrize(
    "column",
    [
        {
            "Smith, J.; Lee, K.": ["Smith, J.", "Lee, K."],
            "Van Dyke, Mary Ann": ["Van Dyke, Mary Ann"],
        },
        {"A Smith, B Lee, and C Wu": ["A Smith", "B Lee", "C Wu"], "D Ng et al.": ["D Ng"]},
        {"A Smith and B Lee & C Wu": ["A Smith", "B Lee", "C Wu"]},
        {"Smith, John and Lee, Kim and others": ["Smith, John", "Lee, Kim"], "Wu, Li": ["Wu, Li"]},
        {
            "Smith, J.-P., Lee, K. L., & King, M., Jr.": [
                "Smith, J.-P.",
                "Lee, K. L.",
                "King, M., Jr.",
            ]
        },
        {"Smith JP, Lee K.": ["Smith JP", "Lee K"], "Lee K.": ["Lee K"]},
        {"Smith J., Lee K.": ["Smith J.", "Lee K."], "Lee K.": ["Lee K."]},
        {"Ann NgBo McKay LeeÉva Wu": ["Ann Ng", "Bo McKay Lee", "Éva Wu"], "Li Wu": ["Li Wu"]},
        {"A Ng, B Li…": ["A Ng", "B Li"], "JoAnn B Wu, ...": ["JoAnn B Wu"]},
        {"A Ng; B Li": ["A Ng", "B Li"], "Food and Drug Office": ["Food and Drug Office"]},
        {"['Smith, J.', \"O'Neil, K.\"]": ["Smith, J.", "O'Neil, K."], "[]": []},
        {"['A Ng' 'B Li']": ["A Ng", "B Li"], "[No author name available]": []},
        {"Ng, Ann\nO’Neil, Bo": ["Ng, Ann", "O'Neil, Bo"]},
    ],
)
def test_author_columns(column):
    assert split_column(list(column)) == list(column.values())


def test_commas_that_could_mean_either_are_left_open():
    assert split_column(["Smith, John, Lee, Kim"]) is None
    assert split_column(["Smith, John", "Ann Ng, Bo Li"]) is None


word = st.from_regex(r"[B-DÖ][aeé][lmr]{1,4}", fullmatch=True)
teams = st.lists(st.lists(st.tuples(word, word), min_size=1, max_size=4), min_size=1, max_size=4)


@given(
    teams,
    st.sampled_from(
        [
            *[("{0} {1}", joint.join) for joint in ["; ", ", ", " and ", "|"]],
            *[("{1}, {0}", joint.join) for joint in ["; ", " and "]],
            *[("{1}, {0}", printed) for printed in [str, json.dumps]],
            ("{1}, {0[0]}.", ", ".join),
        ]
    ),
)
def test_joined_names_split_back(teams, style):
    pattern, join = style
    names = [[pattern.format(*person) for person in team] for team in teams]
    assert split_column([join(team) for team in names]) == names


@given(
    st.dates(datetime.date(1700, 1, 1), datetime.date(2100, 1, 1)),
    st.sampled_from(
        [
            *["%Y-%m-%d", "%Y/%m/%d", "%Y-%m", "%Y%m%d", "%Y.%m.%d", "%Y-%m-%d 10:00:00", "%m/%Y"],
            *["%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y", "%Y %b", "%d-%b-%Y"],
        ]
    ),
)
def test_dates_in_any_spelling(date, pattern):
    assert year_month(date.strftime(pattern), pattern.startswith("%d")) == (date.year, date.month)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(text, (2019, None)) for text in ["2019.0", "2,019", "２０１９", "2.019e3", "Fall 2019"]],
        *[(text, (None, None)) for text in ["43500", "in press", "inf", "1/2/19", "19"]],
        ("2019-2020", (2019, None)),
        ("2019/10", (2019, 10)),
        ("2019 Jan-Feb", (2019, 1)),
        ("1998 Dec-1999 Jan", (1998, 12)),
        ("15-19 June 2019", (2019, 6)),
        ("2019-00-00", (2019, None)),
        ("JAN 15", (None, 1)),
        ("2019-01-01T03:00:00+05:30", (2018, 12)),
    ],
)
def test_partial_dates(text, expected):
    assert year_month(text) == expected


def test_months():
    assert [month_of(text) for text in ["03", "3.0", "March", "13", "nan"]] == [3, 3, 3, None, None]


def test_the_column_settles_the_order_of_day_and_month():
    assert day_comes_first(["01/02/2024", "13/02/2024"]) is True
    assert day_comes_first(["01/02/2024", "02/13/2024"]) is False
    assert day_comes_first(["01.02.2024"]) is True
    assert day_comes_first(["01/01/2024", "01/02/2024"]) == "01/02/2024"
    assert day_comes_first(["13/02/2024", "02/13/2024"]) == "13/02/2024"
