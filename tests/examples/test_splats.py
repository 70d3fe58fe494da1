from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

import forgeax_lab as fx

from ..support.checks import raises

SIZE = (160, 120)


def by_numpy(splats, camera):
    """Each Gaussian's 3D covariance, projected by the perspective's Jacobian, and laid over the others."""
    s = {name: splats[name].astype("f8") for name in splats.dtype.names}
    x, y, z, w = s["rotation"].T
    rotations = np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    ).transpose(2, 0, 1)
    seen, focal = s["position"] @ camera.view[:3, :3].T + camera.view[:3, 3], SIZE[1] / 2 / np.tan(camera.fov_y / 2)
    depth = -seen[:, 2]
    jacobians = np.array(
        [[1 / depth, 0 * depth, seen[:, 0] / depth**2], [0 * depth, -1 / depth, -seen[:, 1] / depth**2]]
    ).transpose(2, 0, 1)
    arms = focal * jacobians @ camera.view[:3, :3] @ (rotations * s["scale"][:, None])
    inverses = np.linalg.inv(arms @ arms.transpose(0, 2, 1) + 0.3 * np.eye(2))
    centres = np.array(SIZE) / 2 + focal * seen[:, :2] * (1, -1) / depth[:, None]
    near = np.indices((11, 11)).reshape(2, -1).T - 5
    pixels, weights, which = [], [], []
    for offset in near:
        at = centres.astype(int) + offset
        away = at + 0.5 - centres
        falloff = (np.exp(-0.5 * np.einsum("ni,nij,nj->n", away, inverses, away)) - np.exp(-4.5)) / (1 - np.exp(-4.5))
        hit = np.flatnonzero((falloff > 0) & (at >= 0).all(axis=1) & (at < SIZE).all(axis=1))
        (
            pixels.append(at[hit, 1] * SIZE[0] + at[hit, 0]),
            weights.append(falloff[hit] * s["color"][hit, 3]),
            which.append(hit),
        )
    pixels, alphas, which = map(np.concatenate, (pixels, weights, which))
    order = np.lexsort((depth[which], pixels))
    pixels, alphas, which = pixels[order], alphas[order], which[order]
    passed = np.cumsum(np.log1p(-alphas)) - np.log1p(-alphas)
    through = np.exp(passed - passed[np.searchsorted(pixels, pixels)])
    channels = [np.bincount(pixels, through * alphas * s["color"][which, c], SIZE[0] * SIZE[1]) for c in range(3)]
    return np.stack(channels, axis=1).reshape(SIZE[1], SIZE[0], 3) * 255


def lifter(dev, count):
    return fx.splats.Lifter(
        dev, onnxruntime.InferenceSession(fx.splats.decoder_model(count), providers=["CPUExecutionProvider"])
    )


def drawn(dev, splats, yaw):
    canvas = fx.Canvas(dev, size=SIZE, hdr=dev.caps.compute)
    canvas.camera.yaw = yaw
    canvas.draw(splats)
    return canvas.read()[..., :3], canvas.camera


@pytest.mark.slow
def test_a_hundred_thousand_splats_match_numpy_from_two_views(dev):
    lift, latent = lifter(dev, 100_000), np.array([0.3, -1, 0.5, 0.2], "f4")
    splats = lift(latent)
    position, log_scale, rotation, logits = lift.attachment.session.run(None, {"latent": latent})
    lifted = {
        "position": position,
        "scale": np.exp(log_scale),
        "rotation": rotation / np.linalg.norm(rotation, axis=1, keepdims=True),
        "color": 1 / (1 + np.exp(-logits)),
    }
    assert (
        fx.diff(splats.buffer, lifted, atol=1e-5)
        and lift.attachment.mode == "download-outputs"
        and splats.sorts_on_device
    )
    for yaw in (0.6, 3.0):
        image, camera = drawn(dev, splats, yaw)
        assert (
            image.std() > 30
            and (np.abs(image - by_numpy(splats.buffer.read(), camera)).max(axis=2) <= 4).mean() >= 0.99
        )
        assert (np.diff(splats._sorted.read()["position"] @ camera.view[2, :3]) > -1e-6).all()


def test_without_compute_static_splats_still_draw(dev):
    records, plain = lifter(dev, 3000)(np.zeros(4)).buffer.read(), fx.request_adapter().request_device()
    plain._caps = replace(plain.caps, compute=False)
    assert not fx.splats.support(plain)
    with raises("feature-not-enabled", "no-compute"):
        lifter(plain, 10)
    assert fx.diff(
        drawn(plain, fx.splats.Splats(plain, records), 1)[0], drawn(dev, fx.splats.Splats(dev, records), 1)[0], atol=10
    )


@pytest.mark.parametrize(
    ("feeds", "code"), [({}, "rhi-descriptor-invalid"), ({"latent": np.zeros(5)}, "webgpu-runtime-error")]
)
def test_wrong_inputs(dev, feeds, code):
    with raises(code, "latent"):
        lifter(dev, 10).attachment.run(feeds)
