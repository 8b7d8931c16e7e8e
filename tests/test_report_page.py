"""kabsa report. `.ci/browser` installs the browser; without one those tests skip, or fail if
KABSA_REQUIRE_BACKENDS is set.
"""

import os
import subprocess
import sys
from datetime import datetime
from importlib.util import find_spec
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabsa.reports.columns import MAX_GROUPS
from kabsa.reports.mentions import lemmatize_aspect
from kabsa.reports.page import MAX_ASPECTS
from kabsa.reports.quotes import CONTEXT_LENGTH, extract_quote
from kabsa.reports.statistics import compute_net_interval
from kabsa.utils.errors import KabsaError
from support.reports import ReportRunner, make_mention

MARKUP_SAMPLES = [
    "</script><script>window.ran=1</script>",
    "<!--<script>",
    "\"'><img src=x.png onerror=window.ran=1>",
    "{{ 7*7 }} {% raw %} &amp; ${1}",
    "__proto__",
]


def make_shop_rows():
    pairs = [
        *[("Battery", "negative")] * 20,
        *[("batteries", "positive")] * 5,
        *[("price", "neutral")] * 40,
        *[("screen", "positive")] * 15,
        *[("screen", "negative")] * 5,
        *[("strap", "positive")] * 9,
    ]
    return [
        make_mention(
            *pair,
            text=f"😀 {n}: the {pair[0]}, I say.",
            id=f"r{n}",
            Product="AB"[n % 2],
            date=datetime(2024, 3 - n % 3, 1 + n % 28, n % 24),
        )
        for n, pair in enumerate(pairs)
    ]


@pytest.fixture
def run_report(tmp_path):
    return ReportRunner(tmp_path)


def test_interval_is_wide_for_three_positives():
    assert compute_net_interval(1, 0, 3) == pytest.approx(
        (0.6 - 1.96 * (0.64 / 5) ** 0.5, 1), abs=1e-4
    )


@given(st.tuples(*[st.integers(0, 10**6)] * 3).filter(any))
def test_interval_contains_estimate_and_is_symmetric(counts):
    size = sum(counts)
    positive, negative = counts[0] / size, counts[1] / size
    low, high = compute_net_interval(positive, negative, size)
    assert -1 <= low <= positive - negative <= high <= 1
    assert low < high
    assert compute_net_interval(negative, positive, size) == pytest.approx((-high, -low))


@pytest.mark.parametrize("size", [3, 10, 40])
def test_interval_coverage_probability(size):
    def compute_coverage(p, q):
        return sum(
            comb(size, a) * comb(size - a, b) * p**a * q**b * (1 - p - q) ** (size - a - b)
            for a in range(size + 1)
            for b in range(size + 1 - a)
            for low, high in [compute_net_interval(a / size, b / size, size)]
            if low <= p - q <= high
        )

    coverages = [compute_coverage(p / 10, q / 10) for p in range(1, 10) for q in range(1, 11 - p)]
    assert min(coverages) > 0.89  # at 10 reviews, evenly split between two labels
    assert sum(coverages) / len(coverages) > 0.945


@pytest.mark.parametrize(
    ("spellings", "other"),
    [
        (["battery life", "Battery-life", "batteries life"], "battery"),
        (["dish", "DISHES"], "dishwasher"),
        (["服务态度", "服务 态度"], "服务"),
        (["parking"], "parks"),
        (["-"], "_"),
    ],
)
def test_aspect_spellings_have_one_lemma(spellings, other):
    assert len(set(map(lemmatize_aspect, spellings))) == 1
    assert lemmatize_aspect(other) != lemmatize_aspect(spellings[0])


@given(st.text("ab 好😀\n", max_size=300), st.text(min_size=1, max_size=20), st.text(max_size=300))
def test_quote_is_bounded_substring_of_text(before, aspect, after):
    quote = extract_quote(before + aspect + after, aspect, len(before))
    assert quote.aspect == aspect
    assert before.endswith(quote.before.removeprefix("…"))
    assert after.startswith(quote.after.removesuffix("…"))
    assert max(len(quote.before), len(quote.after)) <= CONTEXT_LENGTH + 1


def test_quote_truncates_at_spaces_and_ignores_invalid_offsets():
    quote = extract_quote("wonderful " * 30 + "tea" + " wonderful" * 30, "tea", 300)
    assert set("".join(quote).strip("…").split()) == {"wonderful", "tea"}
    assert extract_quote("Hot tea.", "tea", 0) == ("Hot ", "tea", ".")
    assert extract_quote("Steak, tea.", "tea", 99) == ("", "", "Steak, tea.")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_all_formats_produce_identical_data(run_report, suffix):
    data = run_report(make_shop_rows(), "--by", "Product", "--by", "date", name=f"scored.{suffix}")
    assert data["labels"] == ["positive", "neutral", "negative"]
    assert data["overall"][:2] == [[29, 40, 25], 94]
    price, battery, *_ = data["aspects"]
    assert battery["spellings"] == ["battery", "batteries"]
    assert battery["score"] == [[5, 0, 20], 25, [-60, -86.9, -24.2]]  # -15/27 ± 1.96 * 0.16
    assert price["quotes"][1][0] == ["😀 25: the ", "price", ", I say.", "25"]
    product, month = data["breakdowns"]
    assert (product["column"], product["groups"]) == ("Product", ["A", "B"])
    assert [cell[0] for cell in product["aspects"][1]] == [[3, 0, 10], [2, 0, 10]]
    assert month["groups"] == ["2024-01", "2024-02", "2024-03"]


def test_by_is_case_insensitive_and_groups_missing_values(run_report):
    rows = make_shop_rows()
    rows[0] |= {"Product": None, "date": "unknown"}
    data = run_report(rows, "--by", "DATE", "--by", "product", "--by", "Product")
    assert [b["groups"][-1] for b in data["breakdowns"]] == ["(no date)", "(blank)"]


@pytest.mark.parametrize("has_row_per_mention", [False, True])
def test_mentions_in_one_review_count_as_one_observation(run_report, has_row_per_mention):
    once = [make_mention("tea", "positive", f"tea tea {n}", row=n) for n in range(12)]
    twice = [row | {"start": start, "end": start + 3} for row in once for start in (0, 4)]
    if has_row_per_mention:
        twice = [row | {"row": n} for n, row in enumerate(twice)]
    else:  # as after sorting in a spreadsheet
        twice.sort(key=lambda row: row["start"])
    assert run_report(twice)["overall"] == [[24], *run_report(once)["overall"][1:]]


def test_quotes_are_distinct_and_ranked_by_confidence(run_report):
    confidences = {"a": 0.5, "b": 0.99, "c": "", "d": 0.7, "e": 0.8}
    rows = [
        make_mention("tea", "positive", f"{k} tea", confidence=v) for k, v in confidences.items()
    ]
    [quotes] = run_report(rows * 2)["aspects"][0]["quotes"]
    assert [before for before, *_ in quotes] == ["b ", "e ", "d "]


def test_custom_labels_require_signs_for_net_sentiment(run_report):
    rows = [make_mention("tea", stars) for stars in "1234555"]
    assert run_report(rows)["overall"] == [[1, 1, 1, 1, 3], 7, []]
    assert "--positive LABEL" in run_report.output
    assert "--positive LABEL" in run_report.read_html()
    data = run_report(rows, "--positive", "5", "--positive", "4.0", "--negative", "1")
    assert data["labels"] == list("54321")
    assert data["overall"][2][0] == round(100 * 3 / 7, 1)
    assert len(set(data["colors"])) == 5


def test_page_size_is_bounded_and_omissions_are_listed(run_report):
    def make_rows(count):
        scored = [
            make_mention(f"x{n}", "positive", f"x{n}" + " so" * 99, sku=n) for n in range(count)
        ]
        return scored + [
            scored[0] | {"sentiment": None, "status": f"why {n}"} for n in range(count)
        ]

    run_report(make_rows(200), "--by", "sku")
    size = run_report.page_path.stat().st_size
    data = run_report(make_rows(2000), "--by", "sku")
    assert run_report.page_path.stat().st_size < 1.05 * size
    assert len(data["aspects"]) == MAX_ASPECTS
    assert f"{2000 - MAX_GROUPS:,} more are omitted" in data["breakdowns"][0]["note"]
    html = " ".join(run_report.read_html().split())
    assert f"Rarer aspects: {2000 - MAX_ASPECTS:,}." in html
    assert "Rows without a sentiment: 2,000 (why 0: 1;" in html


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (make_shop_rows(), ["--by", "month"], 'no column "month".*id, Product, date'),
        (
            make_shop_rows(),
            ["--positive", "good"],
            'no row has the label "good".*negative, neutral',
        ),
        (make_shop_rows(), ["--positive", "POS"], "requires both"),
        (make_shop_rows(), ["--positive", "neutral", "--negative", "neu"], "is both"),
        (make_shop_rows(), ["-o", "scored.csv"], "would be overwritten"),
        (make_shop_rows(), ["-o", "reviews.xlsx"], r"ending in \.html"),
        ([{"text": "Good tea."}], [], 'not a file of predictions.*"sentiment"'),
        ([make_mention(None, None, status="no aspect")], [], 'status is "no aspect"'),
        ([make_mention("tea", f"0.{n}1") for n in range(30)], [], "line 22.*too many for labels"),
    ],
)
def test_invalid_input_raises_and_writes_nothing(
    run_report, tmp_path, monkeypatch, rows, options, message
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KabsaError, match=message):
        run_report(rows, *options)
    assert [path.name for path in tmp_path.iterdir()] == ["scored.csv"]


def test_report_imports_no_heavy_library():
    code = "import sys, kabsa.reports.page\n"
    code += "print({'torch', 'transformers', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.fixture(scope="module")
def browser():
    if find_spec("playwright") and find_spec("PIL"):
        from benchmarks.picture import find_browser, open_browser

        if find_browser():
            with open_browser() as instance:
                yield instance
            return
    skip_or_fail = pytest.fail if os.environ.get("KABSA_REQUIRE_BACKENDS") else pytest.skip
    skip_or_fail("needs playwright, pillow and Chromium: install the dev extra and run .ci/browser")


@pytest.fixture
def open_report(browser, run_report):
    """Open a report. On teardown, assert that it made no other request and logged nothing."""
    pages, requests, errors = [], [], []

    def load_page(rows, *options, **context):
        run_report(rows, *options)
        pages.append(page := browser.new_page(**context))
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(run_report.page_path.as_uri())
        return page

    yield load_page
    for page in pages:
        page.close()
    assert requests == [run_report.page_path.as_uri()] * len(pages)
    assert errors == []


def get_texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_controls_sort_filter_and_select(open_report):
    page = open_report(make_shop_rows(), "--by", "Product", "--by", "date")
    assert get_texts(page, "#net") == ["+4"]
    for tab, names in {
        "Most liked": ["screen", "price", "battery", "strap"],  # strap is +100, but rare
        "Most disliked": ["battery", "price", "screen", "strap"],
        "Most mentioned": ["price", "battery", "screen", "strap"],
    }.items():
        page.get_by_role("button", name=tab).click()
        assert get_texts(page, "#ranking .name") == names
    page.get_by_role("button", name="battery").press("Enter")
    assert get_texts(page, "#quotes mark") == ["Battery"] * 3 + ["batteries"] * 3
    page.fill("#search", "SCR")
    assert get_texts(page, "#ranking .name") == get_texts(page, "#quotes h2") == ["screen"]

    assert get_texts(page, "#groups .count") == ["47", "47"]
    assert get_texts(page, "#groups .top-aspect") == [
        "–",
        "−54 battery",
        "+60 screen",
        "−67 battery",
    ]
    page.select_option("#aspect-select", label="battery")
    assert get_texts(page, "#groups .net") == ["−54", "−67"]
    page.get_by_role("button", name="date, by month").click()
    assert get_texts(page, "#groups .name") == ["2024-01", "2024-02", "2024-03"]
    assert page.locator("#trend circle").count() == 3


@pytest.mark.parametrize("bypass_csp", [False, True])  # the escaping must suffice without it
@pytest.mark.parametrize("markup", MARKUP_SAMPLES)
def test_markup_in_cells_is_escaped(open_report, markup, bypass_csp):
    text, cells = f"{markup} and {markup}", {markup: markup}
    rows = [make_mention(markup, label, text, **cells) for label in (markup, "bad")]
    rows.append(rows[0] | {"status": markup})
    options = ["--by", markup, "--positive", markup, "--negative", "bad"]
    page = open_report(rows, *options, bypass_csp=bypass_csp)
    assert page.evaluate("window.ran") is None
    assert page.locator("script, img").count() == 2  # the data and the page's own script
    assert get_texts(page, "blockquote p") == [text, text]
    for selector in (
        "mark",
        "#ranking .name",
        "#columns button",
        "#groups .name",
        ".legend-item span",
    ):
        assert get_texts(page, selector)[0] == markup
    assert page.text_content("footer").count(markup) == 2  # the label and the status


def test_whole_reviews_in_chinese(open_report):
    rows = [
        make_mention(None, "01"[n % 2], f"服务很好{n}。" * 50, 品牌="甲乙"[n // 10])
        for n in range(20)
    ]
    page = open_report(rows, "--by", "品牌")
    assert get_texts(page, ".legend .legend-item") == ["0: 50%", "1: 50%"]
    assert sorted(get_texts(page, "#groups .name")) == sorted("甲乙")
    assert page.locator("blockquote").count() == 12
    assert page.locator("#aspects, .net, mark").count() == 0


def test_narrow_viewport_has_no_horizontal_overflow(open_report):
    rows = [row | {"Product": row["Product"] * 200} for row in make_shop_rows()]
    page = open_report(
        [*rows, rows[0] | make_mention("w" * 500, "positive")],
        "--by",
        "Product",
        viewport={"width": 360, "height": 700},
    )
    page.get_by_role("button", name="www").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert 0 <= page.locator("#quotes h2").bounding_box()["y"] < 700
