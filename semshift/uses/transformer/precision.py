"""Selects the fastest numeric format in which a network's embeddings agree with float32."""

import copy
import platform
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semshift.runtime.simd import HAS_BFLOAT16, compile_kernel
from semshift.uses.transformer.network import SenseNetwork

_MIN_COSINE = 0.98  # the mean over the probe's targets, against float32
_PROBE_TEXT = (
    "The bank raised its rates in 1974, and the plant on the left bank of the river closed. Das Schloss war alt. "
    "El banco de la plaza es de piedra. Ключ лежал на столе. Le vol de nuit a duré deux heures."
)
_ZERO_POINT = 128
# AVX2 adds two products in 16 bits, which would saturate with weights of 8 bits.
_MAX_WEIGHT = 63


class Int8Linear(nn.Module):
    """A linear layer with integer weights and inputs. Each row has its own scale, so it is independent of its batch."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.scales = linear.weight.abs().amax(1).clamp(min=1e-12) / _MAX_WEIGHT
        weights = (linear.weight / self.scales[:, None]).round().to(torch.int8)
        self.packed_weights = torch.ops.onednn.qlinear_prepack(weights, None)
        self.zero_points = torch.zeros(len(weights), dtype=torch.long)
        self.offsets = torch.zeros(len(weights)) if linear.bias is None else linear.bias.data

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]).contiguous()
        quantized, row_scales = torch.empty(rows.shape, dtype=torch.uint8), torch.empty(len(rows))
        _quantize_rows(rows.numpy(), quantized.numpy(), row_scales.numpy())
        weights = self.packed_weights, self.scales, self.zero_points
        outputs = torch.ops.onednn.qlinear_pointwise(
            quantized, 1.0, _ZERO_POINT, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.offsets, outputs, row_scales[:, None], out=outputs).view(*inputs.shape[:-1], -1)


@compile_kernel
def _quantize_rows(rows: np.ndarray, quantized: np.ndarray, scales: np.ndarray) -> None:
    # Non-negative floats have the order of their bit patterns, and an integer maximum is vectorized.
    bits, scale_bits = rows.view(np.int32), scales.view(np.int32)
    for row in range(len(rows)):
        max_magnitude_bits = np.int32(1 << 24)
        for column in range(rows.shape[1]):
            max_magnitude_bits = max(max_magnitude_bits, np.int32(bits[row, column] & 0x7FFFFFFF))
        scale_bits[row] = max_magnitude_bits
        scales[row] /= np.float32(_ZERO_POINT - 1)
        factor = np.float32(1) / scales[row]
        for column in range(rows.shape[1]):
            quantized[row, column] = np.int32(rows[row, column] * factor + np.float32(_ZERO_POINT + 0.5))


def list_fast_precisions(device: str) -> list[str]:
    """Return the formats that are faster than float32 on `device`, the fastest first."""
    if device == "cuda":
        return ["bfloat16"] * torch.cuda.is_bf16_supported(including_emulation=False)
    has_int8 = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")
    return ["int8"] * has_int8 + ["bfloat16"] * HAS_BFLOAT16


@torch.no_grad()
def reduce_precision(network: SenseNetwork, device: str) -> str:
    """Convert `network`, which is on `device`, to the fastest format that agrees with float32, and return its name."""
    passages = [_PROBE_TEXT.partition(word) for word in _PROBE_TEXT.split()[1::3]]
    batch = network.tokenizer.collate([network.tokenizer.encode_passage(passage, 8) for passage in passages]).to(device)
    expected = network(batch).embeddings
    layers = {name: module for name, module in network.base.named_modules() if type(module) is nn.Linear}
    for precision in list_fast_precisions(device):
        _set_layers(network.base, {name: _CONVERTERS[precision](layer) for name, layer in layers.items()})
        if (network(batch).embeddings * expected).sum(1).mean() >= _MIN_COSINE:
            return precision
    _set_layers(network.base, layers)
    return "float32"


class Bfloat16Linear(nn.Module):
    """A linear layer that multiplies in bfloat16. The residual stream stays in float32."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = copy.deepcopy(linear).bfloat16()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.linear(inputs.bfloat16()).float()


_CONVERTERS = {"int8": Int8Linear, "bfloat16": Bfloat16Linear}


def _set_layers(model: nn.Module, layers: dict[str, Any]) -> None:
    for name, layer in layers.items():
        model.set_submodule(name, layer)
