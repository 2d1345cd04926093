"""Tracing a network of a given shape to an ONNX graph, whose weights are still to be filled in."""

import gc
import json
import math
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import onnx
import onnxscript
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from faultferry.models.architectures import Shape
from faultferry.models.diagnosis import has_faulty_channel, score_windows
from faultferry.models.guarded.orders import order_lines
from faultferry.models.network import Network
from faultferry.models.ranges import measure_extents

BROKEN_SENSOR_SCORE = 1e9

op: Any = onnxscript.opset18


class Scorer(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor, rotation: tuple[Tensor, ...] = ()) -> tuple[Tensor, Tensor]:
        with _ExportableCalls():
            inputs, problems = self.network.front_end(windows), self.network.ranges(measure_extents(windows))
            total = windows.sum((1, 2))
            if rotation:
                spans, rates, speeds, orders = rotation
                lines = order_lines(spans, speeds.abs() / 60 / rates[:, None], orders)
                inputs = torch.cat([inputs[..., : -lines.shape[-1]], lines], -1)
                total = total + spans.sum((1, 2)) + rates + speeds.sum(1) + orders.sum(1)
            probabilities, novelty = score_windows(self.network.read(inputs), problems)
        # The product refuses samples that are not numbers. A graph cannot, and NaN would pass for "not over 1".
        unreadable = ~(total + probabilities.sum(1) + novelty).isfinite()
        probabilities = torch.where(unreadable[:, None], 1, probabilities)
        score = torch.where(unreadable | has_faulty_channel(problems), BROKEN_SENSOR_SCORE, novelty)
        return probabilities / probabilities.sum(1, keepdim=True), score


def _distances(points: Tensor, centres: Tensor, **_: object) -> Tensor:
    return (points[:, None] - centres).square().sum(2).sqrt()


def _pooled(signal: Tensor, count: int, reduce: Callable[[Tensor, int], Tensor]) -> Tensor:
    """Adaptive pooling along the last dimension."""
    size = signal.shape[-1]
    parts = (signal[..., n * size // count : math.ceil((n + 1) * size / count)] for n in range(count))
    return torch.stack([reduce(part, -1) for part in parts], -1)


def _exact_mean(values: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """onnxruntime adds one value at a time, which in single precision loses a small signal on a large offset."""
    return torch.mean(values.double(), *args, **kwargs).float()


def _exact_std_mean(values: Tensor, *args: Any, **kwargs: Any) -> list[Tensor]:
    return [each.float() for each in torch.std_mean(values.double(), *args, **kwargs)]


class _ExportableCalls(TorchFunctionMode):
    """Replaces the calls that the exporter cannot translate, or translates poorly."""

    table: ClassVar[dict[Callable[..., Any], Callable[..., Any]]] = {
        Tensor.mean: _exact_mean,
        torch.std_mean: _exact_std_mean,
        torch.cdist: _distances,
        nn.functional.adaptive_max_pool1d: lambda signal, count, **_: _pooled(signal, count, torch.amax),
        nn.functional.adaptive_avg_pool2d: lambda row, shape: _pooled(row, shape[1], torch.mean),
        # A network tests a weight only to skip terms that are zero. The graph keeps them, to suit any weights.
        Tensor.__bool__: lambda weight: True,
    }

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return self.table.get(func, func)(*args, **kwargs or {})


def _exact_rfft(self: Any, dim: Sequence[int], normalization: int, onesided: bool) -> Any:
    """In single precision, onnxruntime is far less exact than torch at lengths that are not powers of two."""
    signal = op.Unsqueeze(op.Cast(self, to=onnx.TensorProto.DOUBLE), [-1])
    return op.Cast(op.DFT(signal, axis=dim[0], onesided=onesided), to=onnx.TensorProto.FLOAT)


def trace(shape: Shape) -> bytes:
    examples: list[Any] = [torch.zeros(2, shape.channels, shape.window)]
    sizes: list[Any] = [{0: "batch"}]
    if shape.parts:
        examples.append(
            (torch.zeros(2, shape.channels, 512), torch.ones(2), torch.ones(2, 512), torch.ones(2, shape.parts))
        )
        sizes.append(({0: "batch", 2: "samples"}, {0: "batch"}, {0: "batch", 1: "samples"}, {0: "batch"}))
    program = torch.onnx.export(
        Scorer(shape.build()).eval(),
        tuple(examples),
        input_names=["windows", *(["spans", "span_rates", "speeds", "orders"] if shape.parts else [])],
        output_names=["probabilities", "unfamiliar_score"],
        dynamic_shapes=tuple(sizes),
        opset_version=op.version,
        custom_translation_table={torch.ops.aten._fft_r2c.default: _exact_rfft},
        dynamo=True,
        optimize=False,  # it would fold the blank weights into constants. A runtime optimises when it loads the file.
        verbose=False,
    )
    assert program
    file = program.model_proto
    graph = file.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with local paths
    return bytes(file.SerializeToString())


if __name__ == "__main__":
    gc.disable()  # it only slows a process this short
    answer, sys.stdout = sys.stdout.buffer, sys.stderr
    answer.write(trace(Shape(**json.loads(sys.argv[1]))))
    answer.flush()
    os._exit(0)  # taking the trace apart would cost a second
