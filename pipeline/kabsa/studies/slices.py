"""Subsets of a test split, defined by its texts and gold labels only."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from kabsa.studies.predictions import LabelledExample

# English and Chinese cue words. The Chinese exclusions are words such as 不错 (good).
CUE_PATTERNS = {
    "negation": re.compile(
        r"\b(?:no|not|never|none|nothing|nobody|nowhere|neither|nor|without|cannot|hardly|barely"
        r"|(?:do|does|did|is|was|are|were|has|have|had|ca|wo|could|would|should)nt)\b|n['’]t\b"
        r"|不(?![错錯过過少仅僅但])|没|沒|[无無](?![线線论論])|未(?![来來])",
        re.IGNORECASE,
    ),
    "contrast": re.compile(
        r"\b(?:but|however|although|though|whereas|despite|except|nevertheless)\b"
        r"|(?<!不)但|可是|不过|不過|虽然|雖然|然而|却|卻",
        re.IGNORECASE,
    ),
}


def build_slices(examples: Sequence[LabelledExample]) -> dict[str, np.ndarray]:
    """Return a Boolean mask over `examples` per slice, except slices that are empty or complete."""
    aspects_by_text = defaultdict(set)
    for example in examples:
        aspects_by_text[example.text].add((example.start, example.end, example.label))

    def broadcast_to_examples(value_by_text: dict[str, int]) -> np.ndarray:
        return np.array([value_by_text[example.text] for example in examples])

    masks = {
        f"label {label}": np.array([example.label == label for example in examples])
        for label in sorted({example.label for example in examples})
    }
    aspect_counts = broadcast_to_examples({t: len(a) for t, a in aspects_by_text.items()})
    label_counts = broadcast_to_examples(
        {text: len({label for *_, label in aspects}) for text, aspects in aspects_by_text.items()}
    )
    masks |= {
        "1 aspect": aspect_counts == 1,
        "2 aspects": aspect_counts == 2,
        "3+ aspects": aspect_counts >= 3,
        "aspects disagree": label_counts > 1,
        "implicit aspect": np.array([example.start is None for example in examples]),
    }
    lengths = np.array([len(example.text) for example in examples])
    short, medium = np.quantile(lengths, [1 / 3, 2 / 3], method="lower")
    masks |= {
        f"up to {short} chars": lengths <= short,
        f"{short + 1}-{medium} chars": (short < lengths) & (lengths <= medium),
        f"over {medium} chars": lengths > medium,
    }
    for name, pattern in CUE_PATTERNS.items():
        masks[name] = broadcast_to_examples({t: bool(pattern.search(t)) for t in aspects_by_text})
    return {name: mask for name, mask in masks.items() if mask.any() and not mask.all()}
