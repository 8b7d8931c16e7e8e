"""The step that trains one model with one seed. It never reads the test split."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import torch
from pydantic import BaseModel
from safetensors.torch import load_file
from torch import Tensor

from kabsa.config.paths import KNOWLEDGE_FILE, PARSER_FILE, TOKENIZER_FILE
from kabsa.config.settings import (
    EncoderSettings,
    FeatureSettings,
    Language,
    ParseSettings,
    ReaderOptions,
    TrainingConfig,
)
from kabsa.corpus.products import Products
from kabsa.corpus.records import read_records
from kabsa.features.batch import Batch
from kabsa.features.examples import Example, read_examples
from kabsa.features.glove import read_glove
from kabsa.features.inputs import Inputs, get_labelled_aspects
from kabsa.features.pretrained import locate_encoder
from kabsa.layers.encoder import Encoder, StaticEncoder
from kabsa.models.manifest import Manifest, is_model_directory
from kabsa.models.storage import (
    build_model,
    load_model,
    load_model_class,
    save_model,
    transfer_weights,
)
from kabsa.training.evaluation import Evaluation
from kabsa.training.gradients import Objective, add_gradients, compute_label_weights
from kabsa.training.loop import fit_model
from kabsa.training.masking import OpinionMasker
from kabsa.training.summary import build_warnings
from kabsa.utils.device import Runtime
from kabsa.utils.files import read_json, write_json

TRAIN_SAMPLE_SIZE = 200  # records that are scored for warnings when there is no dev split


class TrainJobConfig(BaseModel, frozen=True, extra="forbid"):
    name: str
    model_class: str | None = None  # the import path of a custom model
    settings: dict[str, Any]
    language: Language
    parse: ParseSettings
    features: FeatureSettings
    encoder: EncoderSettings
    training: TrainingConfig
    seed: int
    whole_reviews: bool
    clean: bool
    products: ReaderOptions
    records: Path
    examples: Path
    tokenizer: Path
    revision: Path
    table: Path | None = None
    knowledge: Path | None = None
    opinions: Path | None = None
    start: Path | None = None  # the directory of a model that was trained on corpus.extra
    # The summary of a run that held dev out. If it is set, this run trains on dev too.
    validation_run: Path | None = None


class TrainingRun:
    """An initialised model with its training instances and its dev split."""

    def __init__(self, config: TrainJobConfig) -> None:
        self.config, training = config, config.training
        self.runtime = Runtime.select(training.device, training.precision)
        self.records, examples = read_records(config.records), read_examples(config.examples)
        dev_split = None if config.validation_run else "dev"
        self.train_examples = [e for e in examples if e.record.split != dev_split]
        self.dev_examples = [e for e in examples if e.record.split == dev_split]
        self.dev_scores: dict[str, Any] | None = None  # of the latest epoch

        torch.manual_seed(config.seed)
        source = config.start or locate_encoder(config.encoder.name, read_json(config.revision))
        initial_model = (
            load_model(source, config.model_class)[0] if is_model_directory(source) else None
        )
        encoder = initial_model.encoder if initial_model else load_pretrained(source)
        encoder.freeze(training.freeze_embeddings, training.freeze_layers)
        tables, self.knowledge = load_file(config.table) if config.table else {}, config.knowledge
        if initial_model and initial_model.lookup:  # its weights depend on its knowledge table
            tables, self.knowledge = dict(initial_model.named_buffers()), source / KNOWLEDGE_FILE
        self.manifest = self._build_manifest(encoder.config)
        self.model = build_model(self.manifest, encoder, tables, self.knowledge, config.model_class)

        lexicon = read_json(config.opinions) if config.opinions else {}
        self.masker = OpinionMasker(
            self.model, lexicon, self.train_examples, config.language, training.hide_rate
        )
        self.items = [
            (instance, self.masker.find_opinions(example))
            for example in self.train_examples
            for instance in self.model.build_training_instances(example)
        ]
        train_batch = Batch.join([instance for instance, _ in self.items])
        self.model.init_weights(train_batch)
        label_count = len(self.model.inputs.labels)
        label_weights = compute_label_weights(train_batch.labels, label_count, training.balance)
        self.objective = Objective(training.label_smoothing, training.r_drop, label_weights)
        if initial_model:
            transfer_weights(initial_model, self.model)

    def _build_manifest(self, encoder_config: dict[str, Any]) -> Manifest:
        config, records = self.config, [example.record for example in self.train_examples]
        has_polarity = self.knowledge and read_json(self.knowledge)["polarity"]
        parse = config.parse.to_raw_text_settings(config.language)
        model_class = load_model_class(config.name, config.model_class)
        return Manifest(
            model=config.name,
            model_class=config.model_class,
            settings=config.settings,
            language=config.language,
            parse=parse.model_copy(update={"weights": None}),
            whole_reviews=config.whole_reviews,
            clean=config.clean,
            reads_lexicon=bool(has_polarity and (config.opinions or config.whole_reviews)),
            inputs=dict(Inputs.fit(self.train_examples, config.features)),
            encoder=encoder_config,
            products=Products.from_options(config.products).model_dump(),
            fitted=model_class.fit(records, config.products.attributes),
        )

    def backward(self, items: list[Any], rng: Random) -> Tensor:
        instances = [
            self.masker.mask_opinions(instance, opinions, rng) for instance, opinions in items
        ]
        return add_gradients(self.model, self.runtime, instances, self.objective)

    def evaluate_dev(self) -> dict[str, float]:
        """Return the dev metrics of an epoch's history entry, or none without dev labels."""
        if not any(map(get_labelled_aspects, self.dev_examples)):
            return {}
        evaluation = Evaluation(self.model, self.records, self.dev_examples, self.runtime)
        scores = self.dev_scores = evaluation.compute_scores()
        metrics = {"dev_accuracy": scores["accuracy"], "dev_macro_f1": scores["macro_f1"]}
        if "extraction" in scores:
            metrics["dev_extraction_f1"] = scores["extraction"]["f1"]
        temperature, loss = evaluation.fit_calibration()
        return metrics | {"dev_loss": loss, "temperature": temperature}

    def collect_warnings(self) -> list[str]:
        """Detect a degenerate trained model on dev or, without dev labels, on a train sample."""
        if self.dev_scores or self.evaluate_dev():  # a run resumed at its end has no dev_scores
            return build_warnings(self.dev_scores or {}, self.config.seed, "dev")
        sample = sample_labelled_records(self.train_examples, TRAIN_SAMPLE_SIZE)
        scores = Evaluation(self.model, self.records, sample, self.runtime).compute_scores()
        return build_warnings(scores, self.config.seed, "sampled train")

    def fit(self, checkpoint: Path, epochs: int | None = None) -> list[dict[str, float]]:
        training = self.config.training
        return fit_model(
            self.model,
            self.items,
            self.backward,
            self.evaluate_dev,
            training.model_copy(update={"epochs": epochs or training.epochs}),
            self.config.seed,
            self.runtime,
            checkpoint,
        )

    @property
    def trained_parameters(self) -> int:
        return sum(p.numel() for p in self.model.parameters() if p.requires_grad)

    def save(self, model_directory: Path) -> None:
        extra_files = {
            TOKENIZER_FILE: self.config.tokenizer,
            KNOWLEDGE_FILE: self.knowledge,
            PARSER_FILE: self.config.parse.weights,
        }
        save_model(model_directory, self.model, self.manifest, extra_files)


def sample_labelled_records(examples: Sequence[Example], record_count: int) -> list[Example]:
    """Return all examples of at most `record_count` labelled records, chosen deterministically."""
    rows = sorted({example.record.row for example in examples if get_labelled_aspects(example)})
    sampled_rows = set(Random(0).sample(rows, min(record_count, len(rows))))
    return [example for example in examples if example.record.row in sampled_rows]


def load_pretrained(path: Path) -> Encoder | StaticEncoder:
    """Load a file of word vectors, or the directory of a Hugging Face encoder."""
    if path.is_file():
        return StaticEncoder(torch.from_numpy(read_glove(path)[1]))
    return Encoder.from_pretrained(path)


def train_model(model: Path, summary: Path, checkpoint: Path, **config: Any) -> None:
    run = TrainingRun(TrainJobConfig(**config))
    run.runtime.enable_determinism()
    history = run.fit(checkpoint)
    warnings = run.collect_warnings()
    validation_run = run.config.validation_run
    calibration_history = read_json(validation_run)["epochs"] if validation_run else history
    run.model.temperature = calibration_history[-1].get("temperature", 1)
    run.save(model)
    write_json(
        summary,
        {
            "seed": run.config.seed,
            **vars(run.runtime),
            "threads": torch.get_num_threads(),
            "trained_parameters": run.trained_parameters,
            "warnings": warnings,
            "epochs": history,
        },
    )
