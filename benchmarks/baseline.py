"""The prediction baseline: a tuned sentence-pair classifier that reads and writes CSV.

python -m benchmarks.baseline ENCODER PRECISION INPUT OUTPUT
"""

import csv
import sys
from pathlib import Path

import torch
from more_itertools import chunked
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from kabsa.utils.memory import tune_allocator

BATCH_SIZE = 64


def main(encoder: str, precision: str, input_path: str, output_path: str) -> None:
    tune_allocator()
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3).eval()
    with Path(input_path).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    ids = tokenizer([row["text"] for row in rows], [row["aspect"] for row in rows])["input_ids"]
    # One autocast around all batches, so that each weight matrix is cast once.
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
        for batch in chunked(sorted(range(len(rows)), key=lambda i: len(ids[i])), BATCH_SIZE):
            padded = tokenizer.pad({"input_ids": [ids[i] for i in batch]}, return_tensors="pt")
            top = model(**padded).logits.float().softmax(dim=1).max(dim=1)
            for index, *prediction in zip(
                batch, top.indices.tolist(), top.values.tolist(), strict=True
            ):
                rows[index]["sentiment"], rows[index]["confidence"] = prediction
    with Path(output_path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
