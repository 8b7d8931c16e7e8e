"""Cleaning, product tables, and CITSA from files to predictions."""

import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kabsa
from kabsa.config.settings import ReaderOptions
from kabsa.corpus.cleaning import clean_record, clean_text, clean_training
from kabsa.corpus.formats import read_labelled
from kabsa.corpus.products import Products
from kabsa.corpus.records import Aspect, Record
from kabsa.models.citsa_attributes import fit_columns
from kabsa.utils.errors import KabsaError
from support.project import assert_predicts_what_it_scored, write_csv


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<p class="a">這個<br/>很好</p>&hellip;', "这个 很好 ..."),
        ("ＯＫ，１２３元，共1,200元", "ok,123元,共1200元"),
        ("见 https://example.org/a?b=1 吧", "见   吧"),
        ("price <5 and taste >3, I <3 it", "price <5 and taste >3, i <3 it"),
        ("<script>alert(1)</script>好", "好"),
    ],
)
def test_cleaning_normalizes_a_text(text, expected):
    assert clean_text(text, "zh") == expected


def test_cleaning_counts_what_it_removes():
    texts = [
        "好吃",
        "<b>好吃</b>",
        "666！！",
        "正品代购加微信abc12345",
        "微信支付很方便",
        "Tasty",
        "很難吃",
    ]
    records, counts = clean_training([Record(text, (Aspect((), "x"),)) for text in texts], "zh")
    assert [record.text for record in records] == ["好吃", "微信支付很方便", "tasty", "很难吃"]
    assert counts["removed"] == {"only_digits_or_symbols": 1, "advertisements": 1, "duplicates": 1}
    assert set(counts["changed"].values()) == {1}


@given(st.text(min_size=1) | st.sampled_from(["<br>", "www.example.org"]))
def test_cleaning_never_empties_a_review_that_needs_a_prediction(text):
    assert clean_record(Record(text), "zh").text


@pytest.fixture
def read_joined(tmp_path):
    def read_joined(products, reviews="text,label,Id,stars,size\nok,good,7.0,5,S\nok,bad,8,1,\n"):
        (tmp_path / "products.csv").write_text(products)
        (tmp_path / "reviews.csv").write_text(reviews)
        join_options = {"products": tmp_path / "products.csv", "key": "id", "product_key": "sku"}
        return read_labelled(
            tmp_path / "reviews.csv", ReaderOptions(attributes=["price", "size"], **join_options)
        )

    return read_joined


def test_only_declared_columns_are_joined(read_joined):
    first, second = read_joined("Our range\n\nSKU;Price;rating\n7;20|200;4.9\n9;3;1\n")
    assert dict(first.attributes) == {"price": "20|200", "size": "S"}
    assert dict(second.attributes) == {"price": "", "size": ""}


@pytest.mark.parametrize(
    ("products", "message"),
    [
        ("sku,price\n7,1\n8,2\n7,3\n", r'more than once, such as "7" \(lines 2 and 4\)'),
        ("sku,price\nA7,1\n", 'The reviews have "7", "8", and the products have "A7"'),
        ("sku,cost\n7,1\n", "none of the attributes price, size"),
        ("sku,size\n7,1\n", 'reviews.csv: there is no column "price"'),
    ],
)
def test_a_bad_join_is_refused_with_examples(read_joined, products, message):
    with pytest.raises(KabsaError, match=message):
        read_joined(products)


def test_the_label_cannot_be_an_attribute():
    with pytest.raises(ValueError, match="cannot be an attribute"):
        ReaderOptions(columns={"label": "Stars"}, attributes=["stars"])


@pytest.mark.skipif(not os.environ.get("KABSA_CASES"), reason="needs a real table: set KABSA_CASES")
def test_a_real_product_table_keeps_its_numbers():
    names = ["品牌", "类型", "焦油含量", "价格", "口味评分"]
    table = Path(os.environ["KABSA_CASES"], "tobacco_products.csv")
    options = ReaderOptions(products=table, key="品名", attributes=names)
    products = Products.from_options(options)
    records = [
        Record("", attributes=products.get_attributes({"品名": key})) for key in products.table
    ]
    assert [len(column.scales) for column in fit_columns(records, options.attributes)] == [
        0,
        0,
        1,
        2,
        1,
    ]


def test_citsa_from_files_to_predictions(project):
    texts = pd.read_csv(project / "train.csv").dropna().drop_duplicates("text")
    rows = [(f"<p>{r.text}</p>", r.label, n % 5, 5) for n, r in enumerate(texts.itertuples())]
    rows[0] = ("It went on and on. " * 40, *rows[0][1:])  # several of the encoder's windows
    header = ["text", "label", "shop", "stars"]
    write_csv(project / "reviews.csv", header, [*rows, ("!!!", "negative", 1, 1)])
    unseen_rows = [(f"{text} Truly.", *cells) for text, *cells in rows[:12]]
    write_csv(project / "new.csv", header, [*unseen_rows, ("???", "negative", 99, 1)])
    shops = [(n, "north" if n < 3 else "south", 10 * n or "") for n in range(5)]
    write_csv(project / "shops.csv", ["shop", "area", "price"], shops)
    join_options = {"products": "shops.csv", "key": "shop", "attributes": ["area", "price"]}
    project.set(datasets={"shops": {"train": "reviews.csv", "test": "new.csv", **join_options}})
    project.run(target="results/citsa_shops.json")
    result = project.read_result("citsa_shops")
    assert result["test"]["n"] == 13
    assert result["cleaning"]["removed"]["only_digits_or_symbols"] == 1
    assert result["file_names"][result["reading"]["products"]] == "shops.csv"

    (project / "shops.csv").unlink()
    assert_predicts_what_it_scored(project, "citsa_shops", "new.csv")
    model = kabsa.load(project / "models/citsa_shops", precision="fp32")
    input_rows = [{"text": "Good tea.", "Shop": shop, "stars": 1} for shop in (1, 4, 99)]
    predictions = model.predict([*input_rows, input_rows[0] | {"stars": 5}], explain=True)
    assert [(row["status"], row["aspect"]) for row in predictions] == [("ok", None)] * 4
    north, south, unseen, other_stars = (row["confidence"] for row in predictions)
    assert len({north, south, unseen}) == 3 and other_stars == north
    write_csv(project / "more.csv", ["shop", "area", "price"], [(99, "south", 40)])
    assert model.predict(input_rows[2], products=project / "more.csv")[0]["confidence"] == south
    with pytest.raises(KabsaError, match="labels whole reviews"):
        model.predict("Good tea.", "tea")
