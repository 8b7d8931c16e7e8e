"""The training loop of all models and of the parser, with a checkpoint after each epoch."""

import json
import logging
import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from more_itertools import chunked
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from kabsa.config.settings import OptimizationConfig
from kabsa.utils.device import Runtime
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import write_atomically
from kabsa.utils.progress import show_progress

log = logging.getLogger(__name__)

# Accumulates the gradients of a batch's loss in the model, and returns that loss.
type Backward = Callable[[list[Any], random.Random], Tensor]
type History = list[dict[str, float]]  # the metrics of each epoch


def fit_model(
    model: nn.Module,
    items: Sequence[Any],
    backward: Backward,
    evaluate: Callable[[], dict[str, float]],
    config: OptimizationConfig,
    seed: int,
    runtime: Runtime,
    checkpoint: Path,
) -> History:
    """Train to the last epoch, resuming from `checkpoint` if it exists."""
    model.to(runtime.device)
    optimizer = make_optimizer(model, config)
    history = load_checkpoint(checkpoint, model, optimizer) if checkpoint.exists() else []
    if history:
        log.info("Resuming after epoch %d", len(history))
    steps_per_epoch = math.ceil(len(items) / config.batch_size)
    for epoch in range(len(history), config.epochs):
        # Seed the RNGs from (seed, epoch), so that resuming is deterministic.
        rng = random.Random(f"{seed} {epoch}")
        torch.manual_seed(rng.getrandbits(63))
        batches = list(chunked(rng.sample(items, len(items)), config.batch_size))
        model.train()
        loss_sum = 0.0
        title = f"Seed {seed}, epoch {epoch + 1}/{config.epochs}"
        progress = show_progress(batches, title, "steps")
        for step, batch in enumerate(progress, start=epoch * steps_per_epoch):
            factor = get_learning_rate_factor(step, config.epochs * steps_per_epoch, config)
            for group in optimizer.param_groups:
                group["lr"] = factor * group["peak_lr"]
            loss_sum += take_step(optimizer, backward(batch, rng), config.clip_norm)
        average_weights(optimizer, epoch + 1, config)
        history.append({"epoch": epoch + 1, "loss": loss_sum / steps_per_epoch, **evaluate()})
        save_checkpoint(checkpoint, model, optimizer, history)
        scores = (f"{name} {value:.4f}" for name, value in history[-1].items() if name != "epoch")
        log.info("%s: %s", title, ", ".join(scores))
    return history


def make_optimizer(model: nn.Module, config: OptimizationConfig) -> Optimizer:
    head_rate = config.head_learning_rate or config.learning_rate
    groups: dict[float, list[Tensor]] = defaultdict(list)
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            rate = config.learning_rate if name.startswith("encoder.") else head_rate
            groups[rate].append(parameter)
    # Adam adds weight_decay × θ to the gradient: the λ‖θ‖² of KEMFF's Eq. 30, with λ its half.
    optimizer_class = torch.optim.Adam if config.optimizer == "adam" else torch.optim.AdamW
    return optimizer_class(
        [{"params": params, "lr": rate, "peak_lr": rate} for rate, params in groups.items()],
        weight_decay=config.weight_decay,
        fused=True,
    )


@torch.no_grad()
def average_weights(optimizer: Optimizer, epoch: int, config: OptimizationConfig) -> None:
    """Update the running mean of the last `average_epochs` weights, and apply it at the end.

    The mean is stored in the optimizer's state, so that checkpoints include it.
    """
    averaged_count = epoch - max(config.epochs - config.average_epochs, 0)
    if config.average_epochs == 1 or averaged_count < 1:
        return
    for weights, state in optimizer.state.items():
        state["mean"] = state.get("mean", weights).lerp(weights, 1 / averaged_count)
        if epoch == config.epochs:
            weights.copy_(state["mean"])


def get_learning_rate_factor(step: int, step_count: int, config: OptimizationConfig) -> float:
    warmup_steps = int(config.warmup * step_count)
    if step < warmup_steps:
        return (step + 1) / warmup_steps
    return (step_count - step) / (step_count - warmup_steps) if config.schedule == "linear" else 1


def take_step(optimizer: Optimizer, loss: Tensor, clip_norm: float | None) -> float:
    """Apply the accumulated gradients, clear them, and return the loss's value."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    norm = nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None])
    if not (loss + norm).isfinite():
        raise KabsaError(
            "Training diverged: the loss or its gradient is not finite. "
            "Lower train.learning_rate, or set train.precision to fp32."
        )
    value = loss.item()
    if clip_norm:
        nn.utils.clip_grads_with_norm_(parameters, clip_norm, norm)
    optimizer.step()
    optimizer.zero_grad()
    return value


def save_checkpoint(path: Path, model: nn.Module, optimizer: Optimizer, history: History) -> None:
    tensors = {name: p.detach() for name, p in model.named_parameters() if p.requires_grad}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    with write_atomically(path) as temporary_path:
        save_file(tensors, temporary_path, metadata={"history": json.dumps(history)})


def load_checkpoint(path: Path, model: nn.Module, optimizer: Optimizer) -> History:
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    with safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118 (not a dict)
            index, _, name = key.rpartition("/")
            if index:
                state[int(index)][name] = file.get_tensor(key).clone()
            else:
                model.get_parameter(name).data.copy_(file.get_tensor(key))
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
        return json.loads(file.metadata()["history"])
