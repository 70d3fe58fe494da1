"""A progress bar that appears only once a run has taken a while."""

import sys
import time
from typing import Any, Self

_DELAY_SECONDS = 1.0


class Progress:
    def __init__(self, title: str, wanted: bool) -> None:
        self._title = title
        self._bar: Any = None
        self._from = time.perf_counter() + _DELAY_SECONDS if wanted else float("inf")

    def show(self, share: float) -> None:
        if self._bar is None and share < 0.8 and time.perf_counter() > self._from:
            from tqdm.auto import tqdm

            self._bar = tqdm(
                desc=self._title,
                total=1,
                leave=False,
                disable=None if "ipykernel" not in sys.modules else False,
                bar_format="{l_bar}{bar}| {remaining} left",
                initial=share,
            )
        if self._bar is not None:
            self._bar.update(min(share, 1) - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.update(1 - self._bar.n)  # an unfinished bar would stay, in red
            self._bar.close()
