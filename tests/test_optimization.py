"""The optional loss terms, and weight averaging."""

import pytest
import torch
from torch.nn import functional

from kabsa.training.gradients import Objective, compute_label_weights
from kabsa.utils.device import Runtime
from support.models import build_test_model

LABELS = torch.tensor([0, 0, 0, 0, 2])


def test_the_loss_is_smoothed_cross_entropy_plus_both_divergences():
    torch.manual_seed(0)
    logits_per_pass = [torch.randn(5, 3), torch.randn(5, 3)]
    p, q = (logits.log_softmax(dim=1) for logits in logits_per_pass)
    entropy = (
        sum(functional.cross_entropy(v, LABELS, label_smoothing=0.1) for v in logits_per_pass) / 2
    )
    divergence = sum(
        functional.kl_div(a, b, reduction="batchmean", log_target=True) for a, b in [(p, q), (q, p)]
    )
    actual = Objective(smoothing=0.1, r_drop=3).compute_loss_sum(logits_per_pass, LABELS) / 5
    torch.testing.assert_close(actual, entropy + 3 * divergence / 2)


def test_full_balance_equalises_the_total_weight_of_each_label():
    assert compute_label_weights(LABELS, 3, 0).tolist() == [1, 1, 1]
    objective = Objective(label_weights=compute_label_weights(LABELS, 3, 1))
    common, rare = (
        objective.compute_loss_sum([torch.zeros(len(y), 3)], y) for y in LABELS.split(4)
    )
    torch.testing.assert_close(common, rare)
    torch.testing.assert_close(common + rare, 5 * torch.tensor(3.0).log())


def test_averaging_ends_on_the_mean_of_the_last_epochs_after_resuming(tiny_encoders, tmp_path):
    def train_epochs(checkpoint_name, average_epochs, interrupt_epoch=None):
        """Return the classifier's weights after each epoch."""
        case, snapshots = build_test_model(tiny_encoders["bert"], tmp_path, "plain"), []

        def take_snapshot():
            snapshots.append(case.model.classifier.weight.detach().clone())
            if len(snapshots) == interrupt_epoch:
                raise InterruptedError
            return {}

        overrides = {"epochs": 4, "average_epochs": average_epochs, "learning_rate": 0.01}
        runtime, checkpoint = Runtime("cpu", "fp32"), tmp_path / checkpoint_name
        case.fit(runtime, checkpoint, take_snapshot, Objective(r_drop=1), **overrides)
        return snapshots

    with pytest.raises(InterruptedError):
        train_epochs("averaged", 3, interrupt_epoch=3)
    expected = torch.stack(train_epochs("last", 1))[1:].mean(dim=0)
    torch.testing.assert_close(train_epochs("averaged", 3)[-1], expected)
