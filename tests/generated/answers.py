"""The file of answers. Each has a digest of its program, so that a changed generator is not taken for a fault."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from .programs import generate

AGREES, AGREES_WITH_ZEROS, DIFFERS = VERDICTS = ("agrees", "agrees once zeros are written out", "differs")


class Answer(NamedTuple):
    digest: int
    words: list  # by the spec
    chromium: list  # for the program as it is
    verdict: str  # on Chromium


def is_current(seed, answer):
    return generate(seed).digest == answer.digest


def summary(known):
    counts = Counter(answer.verdict for answer in known.values())
    return "Chromium " + "; ".join(f"{verdict}: {counts[verdict]}" for verdict in VERDICTS)


def load(path):
    with np.load(path) as file:
        columns = [file[name].tolist() for name in ("seed", *Answer._fields)]
    return {seed: Answer(*rest) for seed, *rest in zip(*columns, strict=True)}


def save(path, known):
    """Replaces the file in one step, so that it can be read at any time."""
    seeds, partial = sorted(known), path.with_name(f"{path.name}.partial")
    columns = {
        name: np.array([getattr(known[seed], name) for seed in seeds], "U" if name == "verdict" else "u4")
        for name in Answer._fields
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("wb") as file:
        np.savez_compressed(file, seed=np.array(seeds, "i8"), **columns)
    partial.replace(path)
