"""The Python API: load a model directory, and score raw texts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, Self, cast, overload, runtime_checkable

from pydantic import ValidationError

from kabsa.config.paths import PARSER_FILE, TOKENIZER_FILE
from kabsa.config.prediction import PredictOptions
from kabsa.config.settings import Device, Precision
from kabsa.corpus.cleaning import clean_record
from kabsa.corpus.products import Products
from kabsa.corpus.records import Record
from kabsa.features.examples import Example, make_examples
from kabsa.features.passages import split_passages
from kabsa.inference.resources import read_resources
from kabsa.inference.rows import OutputLayout, Prediction, Row, iter_chunks
from kabsa.inference.scorer import Scorer
from kabsa.layers.bfloat16 import prepare_for_prediction
from kabsa.layers.tokenizer import load_tokenizer
from kabsa.models.manifest import Manifest
from kabsa.models.storage import load_model
from kabsa.parsing.parser import Parser
from kabsa.utils.device import Runtime
from kabsa.utils.errors import KabsaError

MAX_STRING_COLUMN_LENGTH = 50_000_000  # characters

type Lexicon = str | Path | Mapping[str, float | str]


@runtime_checkable
class DataFrame(Protocol):
    """The part of a pandas DataFrame that identifies it without importing pandas."""

    columns: Any
    notna: Any
    to_dict: Any


class Predictor:
    def __init__(
        self,
        directory: Path,
        device: Device = "auto",
        precision: Precision = "auto",
        model_class: str | None = None,
        manifest: Manifest | None = None,
    ) -> None:
        """Pass `manifest` if it has been read already."""
        self.directory = directory
        self.model, self.manifest = load_model(directory, model_class, manifest)
        self.runtime = Runtime.select(device, precision)
        prepare_for_prediction(self.model, self.runtime)
        self.tokenizer = load_tokenizer(directory / TOKENIZER_FILE)
        self.products = Products(**self.manifest.products)
        settings = self.manifest.parse.model_copy(update={"weights": directory / PARSER_FILE})
        self.parser = Parser(self.manifest.language, settings, quiet=True, device=device)
        self.has_warned = False  # of missing product columns

    @overload
    def predict[Frame: DataFrame](
        self,
        texts: Frame,
        aspects: str | Sequence[str] = (),
        lexicon: Lexicon | None = None,
        **options: Any,
    ) -> Frame: ...

    @overload
    def predict(
        self,
        texts: str | Row | Iterable[str | Row],
        aspects: str | Sequence[str] = (),
        lexicon: Lexicon | None = None,
        **options: Any,
    ) -> list[Prediction]: ...

    def predict(
        self,
        texts: Any,
        aspects: str | Sequence[str] = (),
        lexicon: Lexicon | None = None,
        **options: Any,
    ) -> Any:
        """Return one row per mention of an aspect, and at least one per text.

        `texts` is a string, an iterable of strings or dicts, or a pandas DataFrame, for which a
        DataFrame is returned. Dicts and DataFrames have `text`, and optionally `aspect`, or `start`
        and `end`. In a text without those, the model scores each mention of `aspects` or, if that
        is empty, the aspects that it extracts.

        `lexicon` is a table file, or a mapping from words and phrases to polarities. `options` are
        the other fields of PredictOptions: `explain` adds the column `evidence`, `products` is a
        table of new or changed products, and `batch_size` limits the sentences in a batch.
        """
        scorer = self.make_scorer(aspects, lexicon, **options)
        if isinstance(texts, DataFrame):
            return self._predict_frame(texts, scorer)
        return list(self._iter_predictions(texts, scorer))

    def stream(
        self,
        texts: str | Row | Iterable[str | Row],
        aspects: str | Sequence[str] = (),
        lexicon: Lexicon | None = None,
        **options: Any,
    ) -> Iterator[Prediction]:
        """Yield the rows of `predict`, reading `texts` one chunk at a time."""
        return self._iter_predictions(texts, self.make_scorer(aspects, lexicon, **options))

    def make_scorer(
        self, aspects: str | Sequence[str] = (), lexicon: Lexicon | None = None, **options: Any
    ) -> Scorer:
        entries = None
        if hasattr(lexicon, "items"):
            entries, lexicon = cast(Mapping[str, float | str], lexicon), None
        try:
            parsed = PredictOptions.model_validate(
                {"aspects": aspects, "lexicon": lexicon, **options}
            )
        except ValidationError as error:
            detail = error.errors()[0]
            name, cause = detail["loc"][:1] or ["options"], detail["msg"]
            raise KabsaError(f"{name[0]}: {cause.removeprefix('Value error, ')}.") from error
        resources = read_resources(parsed, self.directory, self.manifest, self.products, entries)
        return Scorer(self, parsed, *resources)

    def _iter_predictions(self, texts: Any, scorer: Scorer) -> Iterator[Prediction]:
        items = [texts] if isinstance(texts, str | Mapping) else texts
        rows = (item if isinstance(item, Mapping) else {"text": item} for item in items)
        layout = OutputLayout(scorer.options.explain, self.manifest.whole_reviews)
        pairs = (
            pair
            for chunk in iter_chunks(rows)
            for pair in zip(chunk, scorer.score_rows(chunk), strict=True)
        )
        for index, (row, results) in enumerate(pairs):
            yield from cast(list[Prediction], layout.build_rows(index, row, results))

    def _predict_frame(self, frame: Any, scorer: Scorer) -> Any:
        import pandas as pd

        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        predictions: list[Any] = list(self._iter_predictions(rows, scorer))
        layout = OutputLayout(scorer.options.explain, self.manifest.whole_reviews)
        columns = {}
        for name in layout.get_columns(list(frame.columns)):
            values = [prediction[name] for prediction in predictions]
            length = sum(len(value) for value in values if isinstance(value, str))
            # The str dtype copies a text for each of its mentions. The object dtype shares it.
            is_shared = length > MAX_STRING_COLUMN_LENGTH
            columns[name] = pd.Series(values, dtype=object if is_shared else None)
        return type(frame)(columns).astype({"start": "Int64", "end": "Int64", "confidence": float})

    def clean_records(self, records: list[Record]) -> list[Record]:
        """Apply the cleaning that the model's training data had."""
        if not self.manifest.clean:
            return records
        return [clean_record(record, self.manifest.language) for record in records]

    def build_examples(self, records: Iterable[Record], all_sentences: bool) -> list[Example]:
        records = self.parser.add_words(records)
        passages = split_passages(records, self.model.inputs.split, all_sentences)
        return make_examples(self.parser.complete(passages), self.tokenizer)

    def close(self) -> None:
        """Stop the parser's server, if it has one."""
        self.parser.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
