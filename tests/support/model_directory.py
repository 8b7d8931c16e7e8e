"""Model directories with random weights, built without the workflow."""

import torch

from kabsa.config.paths import KNOWLEDGE_FILE, TOKENIZER_FILE
from kabsa.features.tags import BEGIN
from kabsa.models.storage import save_model
from support.models import build_test_model


def save_test_model(encoder, directory, name="kemff", extract=False, **manifest_fields):
    """With `extract`, the tagger marks every word as an aspect."""
    fixture = build_test_model(encoder, directory.parent, name, extract=extract)
    if extract:
        with torch.no_grad():
            fixture.model.tagger.bias[BEGIN] = 100
    paths = (fixture.directory / filename for filename in (TOKENIZER_FILE, KNOWLEDGE_FILE))
    extra_files = {path.name: path for path in paths if path.exists()}
    manifest = fixture.manifest.model_copy(update=manifest_fields)
    save_model(directory, fixture.model, manifest, extra_files)
    return directory
