import csv
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabsa.corpus.formats import read_reviews
from kabsa.corpus.language import is_foreign
from kabsa.inference.rows import read_request
from support.cases import get_cases_directory, read_cases

NEITHER_LANGUAGE = [
    "Muy bueno",
    "LA COMIDA ESTABA FRIA Y EL SERVICIO FUE LENTO",
    "Très bon produit, mais la livraison était lente.",
    "Der Akku ist schlecht.",
    "Ottimo prodotto",
    "Não gostei do produto",
    "Het eten was koud.",
    "Jedzenie było zimne.",
    "Yemek çok kötüydü",
    "Makanannya enak tapi pelayanan lambat",
    "Đồ ăn rất ngon",
    "Décevant",
    "Отлично",
    "iPhone отстой",
    "الطعام سيء جدا",
    "อาหารอร่อยมาก",
    "खाना बहुत खराब था",
    "최고",
    "料理は最高でした。",
]
ENGLISH = [
    "Love my Echo!",
    "It’s great",
    "Dont trust this....",
    "im traveling to lourdes for a day",
    "gr8 fone lol",
    "Dell sucks",
    "Yum.",
    "Café",
    "Sooo goood",
    "bad app https://example.de/produkte/sehr-gut-und-billig",
    "@la_casa_de_los_tacos @el_pollo_loco #comidarica cold",
    "meh ¯\\_(ツ)_/¯",
    "ಠ_ಠ bad",
    "𝐠𝐫𝐞𝐚𝐭 𝐟𝐨𝐨𝐝",
    "The 麻婆豆腐 and my iPhone were great",
    "The crème brûlée and the coq au vin were superb.",
]
CHINESE = ["这个iPhone很好", "Canon EOS R5 好", "好吃(๑•̀ㅂ•́)و✧", "優の良品很好吃", "very good 很好"]


@pytest.mark.parametrize("text", NEITHER_LANGUAGE)
def test_a_third_language_is_foreign_to_both_models(text):
    assert is_foreign(text, "en") and is_foreign(text, "zh")


@pytest.mark.parametrize("text", ENGLISH)
def test_short_and_informal_english_is_english(text):
    assert not is_foreign(text, "en")


@pytest.mark.parametrize("text", CHINESE)
def test_chinese_may_contain_other_scripts(text):
    assert not is_foreign(text, "zh")


def test_each_model_refuses_the_other_language():
    assert is_foreign("这个iPhone很好", "en")
    assert is_foreign("The 麻婆豆腐 was great, and so was the tea that came with it.", "zh")


@given(st.text(st.characters(categories=("Nd", "Po", "Zs"))), st.sampled_from(["en", "zh"]))
def test_a_text_without_letters_is_not_foreign(text, language):
    assert not is_foreign(f"👍 {text}", language)


@given(st.text(st.characters()), st.sampled_from(["en", "zh"]))
def test_any_text_gets_a_status(text, language):
    assert read_request({"text": text}, language).status


def test_the_language_is_that_of_the_normalized_text():
    text = "(Translated by Google) Great noodles.\n\n(Original)\n面条真的非常好吃，汤头也很浓郁。"
    assert read_request({"text": text}, "en").status == "ok"
    assert read_request({"text": "<p><br></p>"}, "en").status.startswith("the text has only markup")


def count_refused(texts):
    return sum("not English" in read_request({"text": text}, "en").status for text in texts)


def test_the_difficult_cases_get_the_right_language():
    with (get_cases_directory() / "files/langs.csv").open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    assert count_refused(texts) == len(texts)
    assert count_refused(case["text"] for case in read_cases("forms.jsonl")) == 0


@pytest.mark.parametrize("entry", ["twitter-train", "lap14-test"])
def test_under_one_percent_of_an_english_corpus_is_refused(entry, public_file):
    texts = {row.values["text"] for row in read_reviews(public_file(entry)).rows}
    assert count_refused(texts) < len(texts) / 100


def test_under_one_percent_of_short_product_reviews_is_refused():
    mirror = os.environ.get("KABSA_MIRROR")
    paths = list(Path(mirror).glob("*/*/*/amazon_alexa.tsv")) if mirror else []
    if not paths:
        pytest.skip("needs amazon_alexa.tsv: set KABSA_MIRROR to a directory that has it")
    table = read_reviews(paths[0], {"text": "verified_reviews"})
    texts = [row.values["text"] for row in table.rows]
    assert count_refused(texts) < len(texts) / 100
