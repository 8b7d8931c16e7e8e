"""The step that measures the fraction of the training text that the knowledge covers."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from kabsa.config.settings import Language
from kabsa.features.examples import read_examples
from kabsa.knowledge.align import get_vocabulary_rows
from kabsa.knowledge.matching import Matcher, get_word_forms
from kabsa.knowledge.vectors import read_vectors
from kabsa.layers.tokenizer import load_tokenizer
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import read_json, write_json

# Fractions of word occurrences. Opinion words are rare, so a lexicon may cover far less.
MIN_COVERAGE = {"source": 0.02, "lexicon": 0.001}


def measure_coverage(
    examples: Path,
    tokenizer: Path,
    coverage: Path,
    language: Language,
    vectors: Path | None = None,
    lexicon: Path | None = None,
) -> None:
    training_examples = read_examples(examples)
    texts = [get_word_forms(example.record, language) for example in training_examples]
    word_count = sum(form.surface.isalpha() for forms in texts for form in forms) or 1
    entries: dict[str, Collection[str]] = {}
    metrics: dict[str, object] = {}
    if vectors:
        entries["source"] = words = read_vectors(vectors)[0]
        tokens = [token for example in training_examples for token in example.token_ids[1:-1]]
        matched = get_vocabulary_rows(load_tokenizer(tokenizer), words)[tokens] >= 0
        metrics["matching_ratio"] = round(float(matched.mean()), 4)
    if lexicon:
        entries["lexicon"] = read_json(lexicon)
    for setting, vocabulary in entries.items():
        matcher = Matcher(dict.fromkeys(vocabulary, True))
        uncovered = Counter(
            form.surface
            for forms in texts
            for form, covered in zip(forms, matcher.get_word_values(forms, False), strict=True)
            if form.surface.isalpha() and not covered
        )
        fraction = 1 - uncovered.total() / word_count
        top_uncovered = dict(uncovered.most_common(30))
        if fraction < MIN_COVERAGE[setting]:
            sample_entries = list(vocabulary)[len(vocabulary) // 2 :][:3]
            raise KabsaError(
                f"knowledge.{setting} covers {fraction:.1%} of the training text's words. It has "
                f"entries such as {', '.join(sample_entries)}, and the text has "
                f"{', '.join(list(top_uncovered)[:3])}. Set knowledge.{setting} to one in the data "
                "set's language, or correct the data set's language setting."
            )
        metrics[f"{setting}_coverage"] = round(fraction, 4)
        metrics.setdefault("uncovered", top_uncovered)
    write_json(coverage, metrics)
