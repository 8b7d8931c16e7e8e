"""What release 0.1.0 stored still opens and gives the same answers.

That release wrote tests/data/format_1 from params.yaml there, a random tiny encoder and the
bundled sample. The models' copies of the shipped parser are omitted.
"""

import shutil
from pathlib import Path

import pytest

import kabsa
from kabsa.config.paths import PARSER_FILE, SHIPPED_PARSER
from kabsa.utils.files import read_json
from support.planning import plan
from support.project import write_tiny_data

STORED = Path(__file__).parent / "data/format_1"
PREDICTIONS = read_json(STORED / "predictions.json")


@pytest.mark.parametrize("name", PREDICTIONS["calls"])
def test_a_model_directory_gives_the_same_predictions(name, tmp_path):
    directory = shutil.copytree(STORED / "models" / name, tmp_path / name)
    shutil.copy(SHIPPED_PARSER, directory / PARSER_FILE)
    model = kabsa.load(folder=directory, device="cpu", precision="fp32")
    for call in PREDICTIONS["calls"][name]:
        actual = model.predict(PREDICTIONS["inputs"], **call["options"])
        assert actual == [pytest.approx(row, abs=2e-4) for row in call["rows"]]


@pytest.mark.usefixtures("in_tmp_path")
def test_an_edited_params_file_gives_the_same_settings(tmp_path):
    write_tiny_data(tmp_path, "encoder")
    shutil.copy(STORED / "params.yaml", tmp_path)
    stored = read_json(STORED / "results/kemff_tiny.json")
    job = plan("kemff_tiny", encoder={"name": stored["settings"]["encoder"]["name"]})
    description = job.spec.arguments["description"]
    for key in ("model", "dataset", "settings", "hidden_words", "files"):
        assert description[key] == stored[key]
    assert description["reading"] == stored["reading"] | {"encoding": None}
    assert plan("kemff_tiny_mine")["models"][0].spec.arguments["settings"]["fusion"] == "mean"


def test_results_are_compared_with_their_stored_scores(kabsa):
    paths = [STORED / f"results/{model}_tiny.json" for model in ("kemff", "sigcn")]
    output = kabsa("compare", *paths)
    for path in paths:
        assert f"{100 * read_json(path)['test']['accuracy']:.1f} (" in output
