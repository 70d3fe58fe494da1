"""Reads and writes, with the wait included."""

from functools import partial

import numpy as np

from .harness import Row, floats, storage, wait


def write(device, buffer, values):
    device.queue.write_buffer(buffer, 0, values)
    wait(device)
    return device, buffer


def rows(dev, peer):
    rng = np.random.default_rng(0)
    for name, nbytes, target in (
        ("4 KB", 4 << 10, 2),
        ("100 KB", 100_000, None),
        ("1 MB", 1 << 20, 1.5),
        ("9 MB", 9_000_000, None),
        ("64 MB", 64 << 20, 2),
    ):
        values = rng.random(nbytes // 4, "f4")
        ours, theirs = dev.buffer(values), storage(peer, values)
        by_hand = partial(floats, peer, theirs)
        yield Row(f"read {name}, buffer.read()", ours.read, by_hand, target=target)
        if target:
            yield Row(f"read {name}, queue.read_buffer()", partial(floats, dev, ours), by_hand, target=target)
        if nbytes == 64 << 20:
            yield Row(
                f"read {name}, buffer.read(out=)",
                partial(ours.read, np.ones_like(values)),
                by_hand,
                target=2 if dev.caps.software else 5,
            )
        if nbytes in (4 << 10, 64 << 20):
            writes = partial(write, dev, ours, values[::-1].copy()), partial(write, peer, theirs, values[::-1].copy())
            yield Row(f"write {name}", *writes, lambda a, b: np.array_equal(floats(*a), floats(*b)), 1)

    image = rng.integers(0, 256, (1080, 1920, 4), "u1")
    texture = peer.create_texture(size=(1920, 1080, 1), format="rgba8unorm", usage="COPY_SRC|COPY_DST")
    region = {"bytes_per_row": 1920 * 4}, texture.size
    peer.queue.write_texture({"texture": texture}, image, *region)
    yield Row(
        "read a 1920 x 1080 texture",
        dev.texture(image).read,
        lambda: np.frombuffer(peer.queue.read_texture({"texture": texture}, *region), "u1").reshape(image.shape),
    )
