"""Small models over the hand-built records, and training runs that need no workflow."""

import copy
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import torch
import yaml

from kabsa.config.paths import KNOWLEDGE_FILE, TOKENIZER_FILE
from kabsa.config.plugins import load_settings_class
from kabsa.config.registry import MODELS
from kabsa.config.settings import EncoderSettings, FeatureSettings, ParseSettings, TrainingConfig
from kabsa.corpus.records import write_records
from kabsa.features.batch import Batch
from kabsa.features.examples import cache_examples, make_examples
from kabsa.features.inputs import Inputs
from kabsa.features.pretrained import fetch_encoder
from kabsa.layers.tokenizer import load_tokenizer
from kabsa.models.manifest import Manifest
from kabsa.models.storage import build_model, load_model_class, save_model
from kabsa.training.gradients import CROSS_ENTROPY, add_gradients
from kabsa.training.loop import fit_model
from kabsa.training.train import load_pretrained
from kabsa.utils.files import write_json
from support.tiny import RECORDS

DEFAULTS = yaml.safe_load((Path(__file__).parents[2] / "params.yaml").read_bytes())
WORDS = ["battery_life", "food", "great", "pho"]
POLARITY = {"great": 0.8, "dreadful": -0.9, "bad": -0.5}
# The input of `Model.fit`. Some word pairs of RECORDS are absent from it, and some are repeated.
FIT_RECORDS = [*RECORDS[:3], RECORDS[0], RECORDS[4]]
NO_PARSING = ParseSettings(dependency="none", amr="none", model=None, weights=None)
requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@dataclass
class ModelFixture:
    model: torch.nn.Module
    manifest: Manifest
    directory: Path  # has the tokenizer and the knowledge file
    examples: list

    def make_examples(self, *records):
        return make_examples(records, load_tokenizer(self.directory / TOKENIZER_FILE))

    def build_instances(self, examples=None):
        lookup = self.model.lookup and self.model.lookup.add_user_lexicon({"never": -1, "oh": 1})
        return [
            instance
            for example in examples or self.examples
            for instance in self.model.build_training_instances(example, lookup)
        ]

    def build_batch(self):
        return Batch.join(self.build_instances())

    def fit(self, runtime, checkpoint, evaluate=dict, objective=CROSS_ENTROPY, **overrides):
        config = make_training_config(**overrides)

        def backward(instances, _):
            return add_gradients(self.model, runtime, instances, objective)

        instances = self.build_instances()
        return fit_model(self.model, instances, backward, evaluate, config, 1, runtime, checkpoint)

    def save(self, model_directory, extra_files=None):
        names = [TOKENIZER_FILE, *([KNOWLEDGE_FILE] if self.model.lookup else [])]
        extra_files = {name: self.directory / name for name in names} | (extra_files or {})
        save_model(model_directory, self.model, self.manifest, extra_files)


@contextmanager
def isolate_determinism():
    """Undo `Runtime.enable_determinism` on exit, since it changes the whole process."""
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def compute_gradients(model, runtime, *batches):
    """Return the loss of each list of instances, and then each parameter's summed gradient."""
    model = copy.deepcopy(model).to(runtime.device)
    losses = [add_gradients(model, runtime, instances) for instances in batches]
    return [*losses, *(parameter.grad for parameter in model.parameters())]


def make_training_config(**overrides):
    values = {name: DEFAULTS["train"][name] for name in TrainingConfig.model_fields}
    values |= {"epochs": 30, "batch_size": 2, "learning_rate": 0.003, "hide_rate": 0}
    values |= {"freeze_embeddings": False, "freeze_layers": 0}
    return TrainingConfig(**values | overrides)


def fetch_tokenizer(encoder, directory):
    settings = EncoderSettings(name=encoder, revision=None)
    fetch_encoder(settings, directory / TOKENIZER_FILE, directory / "revision")
    return load_tokenizer(directory / TOKENIZER_FILE)


def build_test_model(
    encoder, tmp_path, name="kemff", input="sentence", by_word=True, extract=False, **overrides
):
    directory = Path(tempfile.mkdtemp(dir=tmp_path))
    examples = make_examples(RECORDS, fetch_tokenizer(encoder, directory))
    torch.manual_seed(0)
    pretrained = load_pretrained(encoder)
    settings = load_settings_class(MODELS[name])(**DEFAULTS[name]).model_copy(update=overrides)
    if hasattr(settings, "hidden"):
        settings = settings.model_copy(update={"hidden": 16})
    features = FeatureSettings(input=input, split=True, extract=extract)
    manifest = Manifest(
        model=name,
        settings=dict(settings),
        language="en",
        parse=NO_PARSING,
        inputs=dict(Inputs.fit(examples, features)),
        encoder=pretrained.config,
        fitted=load_model_class(name).fit(FIT_RECORDS, {"shop": "auto", "price": "auto"}),
    )
    tables, knowledge = {}, None
    if "knowledge" in settings.features:
        row_count = len(WORDS) + 1 if by_word else pretrained.word_embeddings.num_embeddings
        tables["table"] = torch.randn(row_count, 6).half()
    if "links" in settings.features:
        tables["links"] = torch.tensor([[0, 0], [2, 3], [3, 4], [1, 4], [2, 0]], dtype=torch.int32)
    if settings.uses_knowledge:
        knowledge = directory / KNOWLEDGE_FILE
        write_json(knowledge, {"words": WORDS if by_word else None, "polarity": POLARITY})
    model = build_model(manifest, pretrained, tables, knowledge).eval()
    return ModelFixture(model, manifest, directory, examples)


def write_training_job(encoder, directory, has_dev=True, **training_overrides):
    """Write the inputs of a plain model with a tagger, and return `train_model`'s arguments."""
    splits = ["train", "dev"] if has_dev else ["train"]
    records = [replace(record, split=split) for split in splits for record in RECORDS]
    paths = {
        name: directory / name
        for name in ("records", "examples", "revision", "model", "summary", "checkpoint")
    }
    fetch_tokenizer(encoder, directory)
    write_records(paths["records"], records)
    cache_examples(paths["records"], directory / TOKENIZER_FILE, paths["examples"], True, True)
    return paths | {
        "tokenizer": directory / TOKENIZER_FILE,
        "name": "plain",
        "settings": DEFAULTS["plain"],
        "language": "en",
        "parse": NO_PARSING,
        "features": FeatureSettings(input="sentence", split=True, extract=True),
        "encoder": EncoderSettings(name=encoder, revision=None),
        "training": make_training_config(**training_overrides),
        "seed": 1,
        "whole_reviews": False,
        "clean": False,
        "products": {},
    }
