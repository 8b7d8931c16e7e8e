"""Corruption of a model directory."""

import pytest

import kabsa
from kabsa.config.paths import KNOWLEDGE_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from support.model_directory import save_test_model


@pytest.mark.parametrize("name", [WEIGHTS_FILE, TOKENIZER_FILE, KNOWLEDGE_FILE])
def test_a_changed_file_of_the_same_size_is_rejected(name, tiny_encoders, tmp_path):
    directory = tmp_path / "model"
    save_test_model(tiny_encoders["roberta"], directory)
    kabsa.load(directory)
    content = bytearray((directory / name).read_bytes())
    content[len(content) // 2] ^= 1
    (directory / name).write_bytes(content)
    with pytest.raises(kabsa.KabsaError, match=f"{name} does not match its checksum"):
        kabsa.load(directory)
