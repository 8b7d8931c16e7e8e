"""The docs agree with the published results, with params.yaml, and with each other."""

import re

import yaml

from benchmarks.common import PARAMS, RESULTS_DIRECTORY, ROOT
from benchmarks.studies import load_grid
from benchmarks.tables import BLOCK_PATTERN, FORMATTERS, list_pages, read_published, render_page
from kabsa.config.paths import SHIPPED_PARSER
from kabsa.config.registry import MODELS
from kabsa.utils.files import compute_sha256

MAX_WORDS = 15_000


def read_page(page):
    return page.read_text(encoding="utf-8")


def select_keys(actual, template):
    """Return `actual` restricted, at every depth, to the keys of `template`."""
    if isinstance(actual, dict) and isinstance(template, dict) and template:
        return {key: select_keys(actual[key], template[key]) for key in template if key in actual}
    return actual


def test_generated_blocks_match_the_published_results():
    for page in list_pages():
        assert read_page(page) == render_page(page), f"{page.name}: run make docs"


def test_every_generated_block_appears_exactly_once():
    names = [m[2] for page in list_pages() for m in BLOCK_PATTERN.finditer(read_page(page))]
    assert sorted(names) == sorted(FORMATTERS)


def test_readme_results_have_no_figure_outside_generated_blocks():
    section = read_page(ROOT / "README.md").split("## Results\n")[1].split("\n## ")[0]
    assert re.findall(r"\d+\.\d+", BLOCK_PATTERN.sub("", section)) == []


def test_published_parser_scores_are_for_the_shipped_weights():
    assert read_published("parser")["weights"]["sha256"] == compute_sha256(SHIPPED_PARSER)


def test_published_study_cells_have_the_current_settings_and_data():
    from benchmarks.runs import describe_target  # imports torch

    results = {
        "_".join([result["model"], result["dataset"], *result["variants"]]): result
        for name in PARAMS.studies
        for result in load_grid(name).results.values()
        # The input files of these two are not shipped.
        if result["dataset"] != "hotpot" and "static" not in result["variants"]
    }
    assert results
    for name, result in results.items():
        expected = {
            key: result[key]
            for key in ("model", "dataset", "settings", "hidden_words", "reading", "files")
        }
        actual = describe_target(name)
        assert select_keys(actual, expected) == expected, name
        assert actual["files"].keys() == expected["files"].keys(), name


def test_no_dev_only_trial_is_published():
    assert list(RESULTS_DIRECTORY.glob("*_trial*")) == []


def test_relative_links_and_their_anchors_exist():
    broken_links = []
    for page in list_pages():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read_page(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken_links.append(f"{page.name}: {path}#{anchor}")
    assert broken_links == []


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)$", read_page(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_setting_and_variant_is_documented():
    params = yaml.safe_load(read_page(ROOT / "params.yaml"))
    text = read_page(ROOT / "docs/settings.md")
    sections = ("corpus", "parse", "knowledge", "encoder", "features", *MODELS, "train")
    names = [*params, *params["variants"], *(f"{s}.{key}" for s in sections for key in params[s])]
    assert [name for name in names if f"`{name}" not in text] == []


def test_docs_stay_within_the_word_limit():
    pages = [*list_pages(), ROOT / "CHANGELOG.md"]
    assert sum(len(read_page(page).split()) for page in pages) <= MAX_WORDS
