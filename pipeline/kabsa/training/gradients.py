"""The loss and its gradients."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from kabsa.features.batch import NO_LABEL, Batch, iter_batches
from kabsa.layers.ops import promote_to_fp32
from kabsa.models.base import Model
from kabsa.utils.device import Runtime

MICRO_BATCH_TOKENS = {"cpu": 2048, "cuda": 4096}  # a larger batch accumulates gradients
TAG_WEIGHT = 4  # most words are easy negatives, so the tags' mean loss is small


@dataclass(frozen=True)
class Objective:
    """Cross-entropy for the sentiments, with the optional terms of the training settings."""

    smoothing: float = 0
    r_drop: float = 0
    label_weights: Tensor | None = None

    @property
    def pass_count(self) -> int:
        """The number of forward passes per batch, each with different dropout masks."""
        return 2 if self.r_drop else 1

    def compute_loss_sum(self, logits_per_pass: Sequence[Tensor], labels: Tensor) -> Tensor:
        log_probabilities = [
            promote_to_fp32(logits).log_softmax(dim=1) for logits in logits_per_pass
        ]
        losses = functional.cross_entropy(
            torch.cat(log_probabilities),
            labels.repeat(len(logits_per_pass)),
            reduction="none",
            label_smoothing=self.smoothing,
        )
        if self.label_weights is not None:
            weights = self.label_weights.to(labels.device)[labels]
            losses = losses * weights.repeat(len(logits_per_pass))
        loss = losses.sum() / len(logits_per_pass)
        if self.r_drop:  # the mean of the two Kullback-Leibler divergences (Liang et al. 2021)
            first, second = log_probabilities
            loss = loss + self.r_drop * ((first.exp() - second.exp()) * (first - second)).sum() / 2
        return loss


CROSS_ENTROPY = Objective()


def compute_label_weights(labels: Tensor, label_count: int, balance: float) -> Tensor:
    """Return frequency ** -balance for each label, scaled to a mean of 1 over `labels`."""
    weights = labels.bincount(minlength=label_count).clamp(min=1).float() ** -balance
    return weights / weights[labels].mean()


def add_gradients(
    model: Model, runtime: Runtime, instances: Sequence[Batch], objective: Objective = CROSS_ENTROPY
) -> Tensor:
    """Accumulate the gradients of the loss in the model, and return the loss.

    The loss is a mean over the aspects of the batch, plus one over its tagged words.
    """
    aspect_count = sum(instance.aspect_count for instance in instances)
    tag_count = sum(int((i.tags != NO_LABEL).sum()) for i in instances) if model.tagger else 0
    losses = []
    for batch in iter_batches(instances, MICRO_BATCH_TOKENS[runtime.device]):
        batch = batch.to(runtime.device)
        with runtime.autocast():
            states_per_pass = [model.encode(batch) for _ in range(objective.pass_count)]
            loss = 0 * states_per_pass[0][0, 0]  # a micro-batch may have no targets
            if batch.aspect_count:
                logits = [model.classify(states, batch) for states in states_per_pass]
                loss = loss + objective.compute_loss_sum(logits, batch.labels) / aspect_count
            if model.tagger and tag_count:
                tag_logits = model.tagger(states_per_pass[0])
                tag_loss = functional.cross_entropy(tag_logits, batch.tags, reduction="sum")
                loss = loss + TAG_WEIGHT * tag_loss / tag_count
        loss.backward()
        losses.append(loss.detach())
    return torch.stack(losses).sum()
