"""Linear layers for prediction, with their weights converted to bf16 once."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kabsa.utils.device import Runtime

TYPICAL_ROW_COUNT = 1024  # oneDNN's hint for choosing a weight layout


def has_onednn_bf16() -> bool:
    """A torch build without oneDNN lacks the `torch.ops.mkldnn` operators."""
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


class Bfloat16Linear(nn.Module):
    """On a CPU the weight is stored in oneDNN's layout, which each call would otherwise rebuild."""

    def __init__(self, linear: nn.Linear, output_dtype: torch.dtype) -> None:
        super().__init__()
        self.output_dtype = output_dtype
        self.weight = linear.weight.detach().bfloat16()
        self.bias = None if linear.bias is None else linear.bias.detach().bfloat16()
        if self.weight.is_cpu and has_onednn_bf16():
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, TYPICAL_ROW_COUNT)

    def forward(self, rows: Tensor) -> Tensor:
        operands = rows.bfloat16(), self.weight, self.bias
        if not self.weight.is_mkldnn:
            return functional.linear(*operands).to(self.output_dtype)
        if not rows.numel():
            return rows.new_empty(*rows.shape[:-1], len(self.weight), dtype=self.output_dtype)
        return torch.ops.mkldnn._linear_pointwise(*operands, "none", [], "").to(self.output_dtype)


def convert_linear_layers(network: nn.Module) -> None:
    """The encoder's layers return bf16, and the others fp32. See also `Model.has_bf16_head`."""
    for name, module in list(network.named_modules()):
        in_encoder = name.startswith("encoder.")
        if type(module) is nn.Linear and (in_encoder or getattr(network, "has_bf16_head", True)):
            output_dtype = torch.bfloat16 if in_encoder else torch.float32
            network.set_submodule(name, Bfloat16Linear(module, output_dtype))


def prepare_for_prediction(network: nn.Module, runtime: Runtime) -> None:
    """Convert the weights to bf16 once; autocast would convert them for each batch."""
    network.to(runtime.device).eval().requires_grad_(False)
    if runtime.precision == "bf16":
        convert_linear_layers(network)
