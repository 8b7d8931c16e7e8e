"""The parser as one small file: gzipped safetensors, with int8 matrices and one scale per row."""

import gzip
import json
import zlib
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from tokenizers import Tokenizer
from torch import Tensor

from kabsa.layers.encoder import Encoder
from kabsa.parsing.builtin.network import Network
from kabsa.utils.errors import KabsaError

WEIGHT_LEVELS = 63
EMBEDDING_LEVELS = 7  # word embeddings are quantized before training and stay frozen


def quantize_matrix(matrix: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    scale = matrix.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / levels
    return (matrix / scale).round().to(torch.int8), scale


def save_network(path: Path, network: Network) -> None:
    tensors = {}
    for name, parameter in network.named_parameters():
        value = parameter.detach().cpu()
        if value.ndim == 2:
            embeddings = parameter is network.encoder.word_embeddings.weight
            value, tensors[f"{name}/scale"] = quantize_matrix(
                value, EMBEDDING_LEVELS if embeddings else WEIGHT_LEVELS
            )
        tensors[name] = value
    metadata = {
        "encoder": network.encoder.config,
        "tokenizer": network.tokenizer.to_str(),
        "relations": network.relations,
    }
    tensors["about"] = torch.frombuffer(bytearray(json.dumps(metadata).encode()), dtype=torch.uint8)
    # Quantized weights have no repeated strings, so Huffman-only coding compresses them best.
    compressor = zlib.compressobj(wbits=31, strategy=zlib.Z_HUFFMAN_ONLY)
    path.write_bytes(compressor.compress(save(tensors)) + compressor.flush())


def load_network(path: Path) -> Network:
    try:
        tensors = load(gzip.decompress(path.read_bytes()))
        metadata = json.loads(tensors.pop("about").numpy().tobytes())
    except (OSError, EOFError, zlib.error, SafetensorError, KeyError) as error:
        raise KabsaError(
            f"{path} is damaged or not a built-in parser ({error}). Copy it again."
        ) from error
    for name in [name for name in tensors if f"{name}/scale" in tensors]:
        tensors[name] = tensors[name] * tensors.pop(f"{name}/scale")
    tokenizer = Tokenizer.from_str(metadata["tokenizer"])
    network = Network(Encoder.from_config(metadata["encoder"]), tokenizer, metadata["relations"])
    network.load_state_dict(tensors, assign=True)
    return network.eval()
