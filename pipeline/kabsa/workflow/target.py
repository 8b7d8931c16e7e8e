"""One result's model, data and settings, and the combinations that cannot work."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from kabsa.config.paths import SHIPPED_PARSER
from kabsa.config.registry import MODELS, BuiltinDataset, define_pool
from kabsa.config.settings import (
    DatasetConfig,
    Feature,
    ModelSettings,
    ParseSettings,
    ReaderOptions,
    Settings,
)
from kabsa.corpus.catalog import CATALOG
from kabsa.models.manifest import is_model_directory
from kabsa.utils.errors import KabsaError
from kabsa.workflow.fingerprint import hash_code, hash_settings, memoize_on_disk

# By language, the prefixes of spaCy's and CoreNLP's models for the other language.
FOREIGN_PARSERS = {"zh": re.compile("en_|english_"), "en": re.compile("zh_|UD_Chinese")}


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    model: str
    model_class: str
    dataset: str
    variants: tuple[str, ...]
    settings: Settings
    data: DatasetConfig
    builtin: BuiltinDataset
    reader_options: dict[str, ReaderOptions]  # of the published data sets that it pools
    changes: Mapping[str, Any] = field(default_factory=dict)  # the values that the user set
    conflicts: tuple[str, ...] = ()
    parent: Target | None = None  # for the run over corpus.extra: the target that starts from it

    @cached_property
    def extra(self) -> Target | None:
        """The run over corpus.extra, which has no dev split, no averaging and no R-Drop."""
        corpus, train = self.settings.corpus, self.settings.train
        if not corpus.extra:
            return None
        updates = {
            "corpus": corpus.model_copy(update={"extra": (), "dev_fraction": 0, "split_seed": 0}),
            "train": train.model_copy(
                update={"epochs": train.extra_epochs, "average_epochs": 1, "r_drop": 0.0}
            ),
        }
        return replace(
            self,
            dataset="extra",
            settings=self.settings.model_copy(update=updates),
            data=DatasetConfig(),
            builtin=define_pool(*corpus.extra),
            parent=self,
        )

    @cached_property
    def inspection(self) -> dict[str, Any]:
        """`inspect_dataset` of the user's files, or its equivalent for a published data set."""

        def inspect_files() -> dict[str, Any]:
            from kabsa.corpus.inspection import inspect_dataset  # pyarrow is slow to import

            return inspect_dataset(self.data)

        if not self.data.train:
            return {"has_aspects": not self.builtin.whole_reviews, "excluded": {}, "emptied": []}
        inputs = hash_settings([self.data.files, self.data.reader_options])
        return memoize_on_disk(inputs + hash_code(["kabsa.corpus.inspection"]), inspect_files)

    @property
    def files(self) -> dict[str, Path]:
        """The user's files, without a dev file that contains only test texts."""
        emptied = self.inspection["emptied"]
        return {split: path for split, path in self.data.files.items() if split not in emptied}

    @property
    def warnings(self) -> list[str]:
        splits, excluded = list(self.data.files), self.inspection["excluded"]
        return [
            f"Dropped from {split} ({path.name}): {count:,} "
            f"{'text that is' if count == 1 else 'texts that are'} also in "
            f"{' or '.join(splits[index + 1 :])}."
            for index, (split, path) in enumerate(self.data.files.items())
            if (count := len(excluded.get(split, ())))
        ]

    @property
    def whole_reviews(self) -> bool:
        """Whether the labels are of whole reviews, not of aspects."""
        return not self.inspection["has_aspects"]

    @property
    def cleans_text(self) -> bool:
        """Cleaning would shift an aspect's offsets, so it applies only to whole reviews."""
        return self.whole_reviews and self.settings.corpus.clean

    @property
    def has_dev_file(self) -> bool:
        return "dev" in self.files if self.data.train else f"{self.dataset}-dev" in CATALOG

    @property
    def has_dev(self) -> bool:
        return self.has_dev_file or self.settings.corpus.dev_fraction > 0

    @property
    def has_test(self) -> bool:
        return bool(self.data.test or not self.data.train) and self.settings.corpus.test

    @property
    def model_settings(self) -> ModelSettings:
        return getattr(self.settings, self.model)

    @property
    def custom_class(self) -> str | None:
        return None if self.model in MODELS else self.model_class

    @property
    def features(self) -> set[Feature]:
        return self.model_settings.features

    @property
    def builds_knowledge(self) -> bool:
        """A model that starts from a model directory keeps that directory's knowledge."""
        is_continued = is_model_directory(self.settings.encoder.name)
        return self.model_settings.uses_knowledge and not is_continued

    @property
    def hidden_words(self) -> str | Path:
        """The lexicon whose words are masked in training, whether or not the model reads it."""
        train, lexicon = self.settings.train, self.settings.knowledge.lexicon
        if not train.hide_rate:
            return "none"
        return train.hide_fallback if lexicon == "none" else lexicon

    @cached_property
    def parse_settings(self) -> ParseSettings:
        """The parse settings without those that the model does not use."""
        parse = self.settings.parse
        unused = {graph: "none" for graph in ("dependency", "amr") if graph not in self.features}
        backends = {*parse.model_copy(update=unused).get_backends(self.settings.language).values()}
        weights = (parse.weights or SHIPPED_PARSER) if "builtin" in backends else None
        model = parse.model if backends - {"builtin"} else None
        return parse.model_copy(update=unused | {"weights": weights, "model": model})

    def describe(self) -> dict[str, Any]:
        """Return what a result records about its origin."""
        sections = {
            name: section
            for name, section in self.settings
            if name == self.model or not isinstance(section, ModelSettings)
            if name != "knowledge" or self.builds_knowledge
        }
        return {
            "model": self.model,
            "dataset": self.dataset,
            "variants": self.variants,
            "settings": sections | {"parse": self.parse_settings},
            "hidden_words": self.hidden_words,
            "reading": self.data.reader_options,
            "files": self.data.files,
        }

    def validate(self) -> None:
        language, features = self.settings.language, self.settings.features
        if "train" in self.inspection["emptied"]:
            raise KabsaError(
                f"Every text of {self.data.train} is also in the dev or test file, so nothing is "
                "left to train on. Use dev and test files with other texts."
            )
        kind = "reviews" if self.whole_reviews else "aspects"
        if kind not in self.model_settings.labels:
            models = [name for name, s in self.settings if kind in getattr(s, "labels", ())]
            labelled = "whole reviews, and no aspects" if self.whole_reviews else "aspects"
            raise KabsaError(
                f"{self.model} cannot train on {self.dataset}, which labels {labelled}. "
                f"Choose from: {', '.join(models)}"
            )
        for graph in sorted(self.features & {"dependency", "amr"}):
            source = getattr(self.settings.parse, graph)
            if source == "none" or (source in ("builtin", "aparn") and language != "en"):
                raise KabsaError(
                    f"{self.model} needs parse.{graph}, and {source} has none for the language "
                    f"{language}. Choose another, or disable the part of the model that uses it."
                )
        parser = self.settings.parse.model
        is_foreign = isinstance(parser, str) and FOREIGN_PARSERS[language].match(parser)
        if is_foreign and "dependency" in self.features:
            raise KabsaError(
                f"parse.model is {parser}, which does not parse the language {language}. "
                "Set it to null for that language's default."
            )
        if features.input == "pair" and (features.extract or not self.model_settings.takes_pairs):
            reader = "The tagger" if features.extract else self.model
            raise KabsaError(f"{reader} reads each text once. Set features.input to sentence.")
        if features.extract and (self.whole_reviews or self.data.partial):
            raise KabsaError(
                f"{self.dataset} does not mark all of a text's aspects, so it cannot train the "
                "tagger. Set features.extract to false."
            )
        if self.settings.corpus.extra and (self.whole_reviews or language != "en"):
            raise KabsaError(
                f"corpus.extra adds English aspects, which {self.dataset} does not have. "
                "Set it to []."
            )
        if "links" in self.features and self.settings.knowledge.alignment != "word":
            raise KabsaError(f"{self.model}'s graph is of words. Set knowledge.alignment to word.")
