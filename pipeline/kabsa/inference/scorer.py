"""Score chunks of rows with a loaded model and one set of options."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from kabsa.config.prediction import PredictOptions
from kabsa.corpus.products import Products
from kabsa.corpus.records import Aspect, Record, Span
from kabsa.features.examples import Example, make_examples
from kabsa.inference.evidence import find_evidence
from kabsa.inference.rows import Result, Row, read_request, validate_columns
from kabsa.models.scoring import ExampleScores, decode_label, predict_examples
from kabsa.tables.header import normalize_column_name

if TYPE_CHECKING:
    from kabsa.inference.predictor import Predictor

log = logging.getLogger(__name__)


class Scorer:
    """`products` and `lexicon` are the contents of the files that `options` names."""

    def __init__(
        self,
        predictor: Predictor,
        options: PredictOptions,
        products: Products,
        lexicon: Mapping[str, float] | None = None,
    ) -> None:
        self.predictor = predictor
        self.manifest = predictor.manifest
        self.options = options
        self.products = products
        self.lookup = predictor.model.lookup
        if self.lookup and lexicon is not None:
            self.lookup = self.lookup.add_user_lexicon(lexicon)

    def score_rows(self, rows: Sequence[Row]) -> list[list[Result]]:
        """Return at least one result for each row."""
        for row in rows:
            validate_columns(row, self.manifest.needs_aspects and not self.options.aspects)
        if self.manifest.whole_reviews:
            return self._score_reviews(rows)
        return self._score_aspects(rows)

    def score_passages(self, passages: list[Record]) -> list[np.ndarray]:
        """Return each passage's log-probabilities, (aspects, labels), without splitting it."""
        examples = make_examples(self.predictor.parser.complete(passages), self.predictor.tokenizer)
        return [
            np.stack(scores.aspect_scores) for scores in self._predict_examples(examples, False)
        ]

    def _score_aspects(self, rows: Sequence[Row]) -> list[list[Result]]:
        language, can_extract = self.manifest.language, bool(self.predictor.model.tagger)
        requests = [read_request(row, language, self.options.aspects, can_extract) for row in rows]
        # Each distinct text is parsed and encoded once, for all its mentions.
        spans_by_text: dict[str, set[Span]] = defaultdict(set)
        for request in requests:
            spans_by_text[request.text].update(request.spans)
        with_spans = [
            Record(text, tuple(Aspect((span,)) for span in sorted(spans)))
            for text, spans in spans_by_text.items()
            if spans
        ]
        results_by_span = {
            (record.text, result.start, result.end): result
            for record, results in zip(with_spans, self._score_records(with_spans), strict=True)
            for result in results
        }
        texts = dict.fromkeys(r.text for r in requests if r.status == "ok" and not r.spans)
        extracted = self._score_records([Record(text) for text in texts], extract=True)
        results_by_text = dict(zip(texts, extracted, strict=True))
        return [
            [Result(status)]
            if status != "ok"
            else [results_by_span[text, *span] for span in spans]
            or results_by_text[text]
            or [Result("no aspect")]
            for text, spans, status in requests
        ]

    def _score_reviews(self, rows: Sequence[Row]) -> list[list[Result]]:
        self._warn_missing_columns(rows[0])
        requests = [read_request({"text": row["text"]}, self.manifest.language) for row in rows]
        records = [
            Record(request.text, (Aspect(()),), self.products.get_attributes(row))
            for row, request in zip(rows, requests, strict=True)
            if request.status == "ok"
        ]
        results = iter(self._score_records(self.predictor.clean_records(records)))
        return [next(results) if r.status == "ok" else [Result(r.status)] for r in requests]

    def _warn_missing_columns(self, row: Row) -> None:
        headers = {normalize_column_name(str(name)) for name in row}
        missing = [c for c in self.products.columns if normalize_column_name(c) not in headers]
        if missing and not self.predictor.has_warned:
            log.warning("There is no column %s, so the product is unknown.", " or ".join(missing))
            self.predictor.has_warned = True

    def _score_records(self, records: list[Record], extract: bool = False) -> list[list[Result]]:
        """Score each record's aspects or, with `extract`, the ones that the tagger finds."""
        results: list[list[Result]] = [[] for _ in records]
        examples = self.predictor.build_examples(records, all_sentences=extract)
        outputs = self._predict_examples(examples, extract)
        for example, output in zip(examples, outputs, strict=True):
            passage, scores = (
                example.record,
                [*output.aspect_scores, *output.extracted_scores.values()],
            )
            if extract:
                passage = replace(
                    passage, aspects=tuple(Aspect((s,)) for s in output.extracted_scores)
                )
            evidence = self._explain_passage(passage, scores)
            for aspect, aspect_scores, words in zip(passage.aspects, scores, evidence, strict=True):
                start, end = passage.get_source_spans(aspect)[0] if aspect.spans else (None, None)
                if extract and start == end:  # punctuation that normalization inserted
                    continue
                label, confidence = decode_label(self.predictor.model, aspect_scores)
                results[passage.row].append(Result("ok", start, end, label, confidence, words))
        return results

    def _predict_examples(self, examples: list[Example], extract: bool) -> list[ExampleScores]:
        model, runtime = self.predictor.model, self.predictor.runtime
        return predict_examples(
            model, examples, runtime, extract, self.lookup, self.options.batch_size
        )

    def _explain_passage(self, passage: Record, scores: list[np.ndarray]) -> Sequence[str | None]:
        if not (self.options.explain and scores):
            return [None] * len(scores)
        evidence = find_evidence(passage, np.stack(scores), self.score_passages)
        return [" | ".join(passage.text[start:end] for start, end in spans) for spans in evidence]
