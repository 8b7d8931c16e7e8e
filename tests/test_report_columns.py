"""Which input columns reach the report, and how dates and ratings are grouped."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabsa.reports.columns import is_rating_name, is_review_date_name, parse_rating
from kabsa.reports.dates import parse_months
from support.reports import ReportRunner, make_mention

MONTHS = ["2024-01", "2024-02", "2024-03"]
DATES = [f"{month}-15" for month in MONTHS]


@pytest.fixture
def run_report(tmp_path):
    return ReportRunner(tmp_path)


def make_rows(columns, row_count=30):
    """Return predictions whose input columns cycle through the values in `columns`."""
    return [
        make_mention("tea", "positive", f"tea {index}")
        | {name: values[index % len(values)] for name, values in columns.items()}
        for index in range(row_count)
    ]


def get_groups(data):
    return {breakdown["column"]: breakdown["groups"] for breakdown in data["breakdowns"]}


def test_unrequested_columns_do_not_affect_the_page(run_report):
    public = {"Stars": [5, 1], "Review Date": DATES}
    private = {
        "Customer": ["Ann Lee", "Bo Chan"],
        "email": ["ann@example.com", "bo@example.com"],
        "date_of_birth": ["1999-04-01", "2001-05-02"],
        "age": [7, 9],
        "customer_id": [1, 2],
        "phone": [1673611633, 1676290033],
        "zip": [45001, 45202],
        "credit score": [3, 8],
    }
    run_report(make_rows(public))
    expected_html = run_report.read_html()
    data = run_report(make_rows(private | public))
    assert run_report.read_html() == expected_html
    assert get_groups(data) == {"Stars": ["5", "1"], "Review Date": MONTHS}
    assert f"Columns not in the page: {', '.join(private)}. " in run_report.output


def test_by_replaces_the_default_columns(run_report):
    data = run_report(make_rows({"shop": "AB", "rating": [1, 5], "date": DATES}), "--by", "shop")
    assert get_groups(data) == {"shop": ["A", "B"]}
    assert "Columns not in the page: rating, date. " in run_report.output


def test_default_uses_at_most_one_rating_and_one_date(run_report):
    columns = {"score": [640, 710], "rating": [1, 5], "stars": [2, 3], "date": DATES, "at": DATES}
    assert list(get_groups(run_report(make_rows(columns)))) == ["rating", "date"]


def test_default_columns_never_expose_cell_text(run_report):
    columns = {
        "rating": ["5.0 out of 5 stars"] * 10 + ["4"] * 9 + ["call Ann"],
        "date": [f"Reviewed by Ann on May {day}, 2024" for day in range(1, 20)] + ["Ann 555"],
    }
    assert get_groups(run_report(make_rows(columns, 20))) == {
        "rating": ["5", "4", "(no rating)"],
        "date": ["2024-05", "(no date)"],
    }
    assert "Ann" not in run_report.read_html()


def test_cells_quoted_in_a_status_are_redacted(run_report):
    unscored = [make_mention(None, None, status=f'start is "{n}"') for n in ("Ann", 'Bo "B" Chan')]
    assert run_report(make_rows({}) + unscored)["status_counts"] == [['start is "..."', 2]]


@pytest.mark.parametrize(
    "columns",
    [
        {"date": ["1961-04-01", "1987-05-02", "1999-06-03"]},
        {"date": ["Ann", "Bo"]},
        {"time": [12, 340]},
        {"rating": ["Ann", "Bo"]},
        {"score": [34, 61]},
    ],
)
def test_a_matching_name_with_other_values_is_not_used(run_report, columns):
    assert get_groups(run_report(make_rows(columns))) == {}


def test_column_name_allowlists():
    ratings = [
        "rating",
        "star_rating",
        "Reviewer_Score",
        "overall",
        "Rating (1-5)",
        "reviews.rating",
    ]
    dates = ["Date", "reviewTime", "unixReviewTime", "created_at", "Date of review", "评论时间"]
    others = [
        *("birth_date", "Date of Birth", "DOB", "age", "customer id", "phone", "zip", "review"),
        *("hire date", "user_created", "signup_date", "credit_score", "risk rating", "reviewer"),
        *("response time", "reviewer_date_joined", "出生日期"),
    ]
    names = [*ratings, *dates, *others]
    assert list(filter(is_rating_name, names)) == ratings
    assert list(filter(is_review_date_name, names)) == dates


@pytest.mark.parametrize(
    ("value", "expected"),
    [("4,5", 4.5), ("4/5", 4), ("1 Star", 1), ("★★★☆☆", 3), ("11", None), ("02134", None)],
)
def test_parse_rating(value, expected):
    assert parse_rating(value) == expected


@pytest.mark.parametrize(
    "value",
    [
        *("2024-04-13T23:00:00-08:00", "2024/4/13", "2024-04-13 10:00:00 UTC", "2024-04"),
        *("2024年4月13日", "2024年4月13日に日本でレビュー済み", "4/2024", "April 2024"),
        *("April 13, 2024", "13 Apr 2024", "13-Apr-24", "Apr. 13th, 2024 at 9:30 PM"),
        *("13.04.2024 9:30", "4/13/2024 9:30 PM", "4/13/24", "04 03, 2024", "13. 4. 2024"),
        "Reviewed in the United States on April 13, 2024",
        "Reviewed in India on 13 April 2024",
        "Saturday, 13th of April 2024",
        "Sat, 13 Apr 2024 20:19:24 GMT",
        "Sat Apr 13 20:19:24 +0000 2024",
        "Rezension aus Deutschland vom 13. April 2024",
        "Commenté en France le 13 avril 2024",
        "13 de abril de 2024",
    ],
)
def test_date_formats(value):
    assert parse_months([value]) == {value: "2024-04"}


@pytest.mark.parametrize(
    "value",
    [
        *("1713000000", "1713000000.5", "1713000000000", "1.713E+12", "1713000000000000000"),
        *("20240413", "45395", "13.04.24", "Stayed in April 2024"),
    ],
)
def test_formats_that_require_a_date_column_name(value):
    assert parse_months([value], is_date_column=True) == {value: "2024-04"}
    assert parse_months([value]) == {}


def test_non_dates_are_not_parsed():
    values = ["2024", "2024.5", "Model 2024", "2024-13-01", "2023-02-30", "INV-2024-03-15", "1e99"]
    assert parse_months(values, is_date_column=True) == {}


@given(
    st.datetimes(datetime(1995, 1, 1), datetime(2060, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["%Y-%m-%d %H:%M", "%d/%m/%Y", "%m/%d/%y", "%m %d, %Y", "%d %B %Y", "%c"]),
)
def test_formatted_dates_round_trip(timestamp, date_format):
    anchor = timestamp.replace(day=28)  # it determines the order of day and month
    values = [f"{timestamp:{date_format}}", f"{anchor:{date_format}}", str(timestamp.timestamp())]
    assert parse_months(values, is_date_column=True) == dict.fromkeys(values, f"{timestamp:%Y-%m}")


@pytest.mark.parametrize(("anchor", "expected"), [("31.01.2024", "04"), ("1/31/2024", "03")])
def test_day_month_order_is_inferred_from_the_column(anchor, expected):
    assert parse_months(["03/04/2024", anchor])["03/04/2024"] == f"2024-{expected}"


@pytest.mark.parametrize(
    "dates",
    [["03/04/2024", "05/04/2024"], ["31/01/2024", "01/31/2024"], ["04 03 2014", "05 03 2014"]],
)
def test_ambiguous_day_month_order_is_reported(run_report, dates):
    rows = make_rows({"date": dates})
    [breakdown] = run_report(rows, "--by", "date")["breakdowns"]
    assert breakdown["groups"] == sorted(dates)
    assert "the day or the month" in breakdown["note"]
    assert "the day or the month" in run_report.output
    assert run_report(rows)["breakdowns"] == []
    assert "the day or the month" in run_report.output


def test_integers_are_timestamps_only_under_a_date_column_name(run_report):
    values = [1705300000000, 1708000000000, 1710500000000]
    rows = make_rows({"timestamp": values, "candidate_id": values})
    data = run_report(rows, "--by", "timestamp", "--by", "candidate_id", name="scored.jsonl")
    assert get_groups(data) == {"timestamp": MONTHS, "candidate_id": list(map(str, values))}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_input_columns_may_differ_from_output_columns_only_in_case(run_report, suffix):
    names = ["Status", "ROW", "Sentiment", "Text", "Aspect", "Start", "Confidence", "Evidence"]
    rows = [dict.fromkeys(names, "x") | row for row in make_rows({"Status": ["Paid", "Sent"]})]
    data = run_report(rows, "--by", "status", "--by", "evidence", name=f"scored.{suffix}")
    assert data["overall"][:2] == [[30], 30]
    assert data["aspects"][0]["quotes"][0][0] == ["", "tea", " 0", "0"]
    assert get_groups(data) == {"Status": ["Paid", "Sent"], "Evidence": ["x"]}


def test_by_finds_a_column_that_predict_renamed(run_report):
    data = run_report(make_rows({"input_status": ["Paid", "Sent"]}), "--by", "status")
    assert get_groups(data) == {"input_status": ["Paid", "Sent"]}


def test_texts_of_one_input_row_are_one_review(run_report):
    rows = [
        make_mention(aspect, label, row=number, text_column=column, hotel="A")
        for column, aspect, label in [("Pros", "view", "positive"), ("Cons", "bed", "negative")]
        for number in range(3)
    ]
    data = run_report(rows, "--by", "text_column")
    assert data["overall"][:2] == [[3, 3], 3]
    assert get_groups(data) == {"text_column": ["Cons", "Pros"]}


def test_cells_omitted_after_the_first_row_of_a_long_text_are_restored(run_report):
    rows = [
        make_mention(aspect, "positive", "Fine tea and cake.", row=1, shop="A")
        for aspect in ("tea", "cake")
    ]
    expected = run_report(rows, "--by", "shop")
    assert run_report([rows[0], rows[1] | {"text": None, "shop": None}], "--by", "shop") == expected


def test_encoding_option(run_report, tmp_path):
    path = tmp_path / "scored.csv"
    path.write_text("text,row,sentiment,status\nЧай,1,positive,ok\n", encoding="koi8-r")
    assert run_report.run_file(path, "--encoding", "koi8-r")["quotes"] == [[["", "", "Чай", "1"]]]
