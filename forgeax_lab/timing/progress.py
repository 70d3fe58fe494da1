"""A progress bar that appears only once a run has taken a while."""

import sys
import time
from typing import Any, Self

_DELAY_SECONDS = 1.0


class _Output:
    """One output of a cell, as a line for tqdm to write over. A widget would stay in the saved notebook once closed."""

    def __init__(self) -> None:
        from IPython.display import display

        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        if text.startswith("\r"):
            self._handle.update({"text/plain": text.strip()}, raw=True)


class Progress:
    def __init__(self, title: str, wanted: bool) -> None:
        self._title = title
        self._bar: Any = None
        self._from = time.perf_counter() + _DELAY_SECONDS if wanted else float("inf")

    def show(self, share: float) -> None:
        if self._bar is None and share < 0.8 and time.perf_counter() > self._from:
            from tqdm import tqdm

            shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
            options: dict[str, Any] = {"bar_format": "{l_bar}{bar}| {remaining} left", "disable": None}
            if hasattr(shell, "kernel"):
                options |= {"file": _Output(), "ascii": False, "ncols": 72, "position": 0, "disable": False}
            self._bar = tqdm(desc=self._title, total=1, leave=False, initial=share, **options)
        if self._bar is not None:
            self._bar.update(min(share, 1) - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
