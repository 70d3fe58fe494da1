"""A small ONNX decoder, made here from random weights, and the kernel that lifts its outputs to splats."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...interop.attachments import Foreign
from ...lab.device import Device
from ...rhi import CommandEncoder, ComputePassEncoder
from ...spec.errors import RhiError
from .splats import Splats, source, support

LATENT, _HIDDEN = 4, 32
MOST_STORAGE_BUFFERS = 8  # WebGPU's default for a stage


def decoder_model(count: int = 20_000, seed: int = 0) -> bytes:
    """A model from `latent`, four numbers, to the raw fields of `count` splats on a ball that it bends and colours.

    It is not trained. It needs the extra `sharing`.
    """
    from onnx import TensorProto, helper, numpy_helper

    random, turns = np.random.default_rng(seed), np.arange(count) + 0.5
    height, angle = 1 - 2 * turns / count, turns * np.pi * (3 - np.sqrt(5))
    ball = np.stack([np.sqrt(1 - height**2) * np.cos(angle), height, np.sqrt(1 - height**2) * np.sin(angle)], axis=1)
    # Each output's spread, and what it varies about.
    heads: dict[str, tuple[Any, Any]] = {
        "position": ([0.05] * 3, 0.7 * ball),
        "log_scale": ([0.08] * 3, np.log(1.6 / np.sqrt(count))),
        "rotation": ([0.2] * 4, [0, 0, 0, 1]),
        "color_logit": ([0.45, 0.45, 0.45, 0.1], 0.3),
    }
    weights = {"features": ball @ random.normal(0, 2, (3, _HIDDEN)), "mix": random.normal(0, 1, (LATENT, _HIDDEN))}
    nodes = [
        helper.make_node("MatMul", ["latent", "mix"], ["phase"]),
        helper.make_node("Add", ["features", "phase"], ["wave"]),
        helper.make_node("Sin", ["wave"], ["hidden"]),
    ]
    inputs, outputs = [helper.make_tensor_value_info("latent", TensorProto.FLOAT, [LATENT])], []
    for name, (spread, centre) in heads.items():
        weights[f"{name}_weight"] = random.normal(0, spread, (_HIDDEN, len(spread)))
        weights[f"{name}_bias"] = np.atleast_1d(centre)
        nodes.append(helper.make_node("Gemm", ["hidden", f"{name}_weight", f"{name}_bias"], [name]))
        outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [count, len(spread)]))
    tensors = [numpy_helper.from_array(array.astype("f4"), name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "splat decoder", inputs, outputs, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())


class Lifter:
    """Runs a decoder's onnxruntime session, and writes `splats` from its outputs."""

    def __init__(self, device: Device, session: Foreign) -> None:
        if not (found := support(device)):
            hint = f"{found.reason}; splats from an array still draw"
            raise RhiError("feature-not-enabled", "lifting splats", "fx.splats.support(device)", hint)
        self.attachment, self._lift = device.attach(session), device.kernel(source("splat", "lift"))
        assert sum(binding.kind == "storage" for binding in self._lift.bindings.values()) <= MOST_STORAGE_BUFFERS
        self.splats = Splats(device, session.get_outputs()[0].shape[0])

    def __call__(self, latent: ArrayLike, encoder: CommandEncoder | ComputePassEncoder | None = None) -> Splats:
        outputs = self.attachment.run({"latent": latent})
        self._lift(**outputs, splats=self.splats.buffer, threads=len(self.splats), encoder=encoder)
        return self.splats

    def __repr__(self) -> str:
        return f"Lifter of {len(self.splats):,} splats, by {self.attachment.mode}"
