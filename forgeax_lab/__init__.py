"""A Jupyter-first GPU lab. Start with `dev = forgeax_lab.device()`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *  # noqa: F403
    from .display.canvas.canvas import Canvas as Canvas
    from .display.canvas.controls import Controls as Controls

__version__ = "0.2.0"
_WIDGETS = {"Canvas": ".display.canvas.canvas", "Controls": ".display.canvas.controls"}


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext forgeax_lab` adds the cell magic `%%wgsl`."""
    import_module(".display.notebook.magic", __name__).register(shell)


def __getattr__(name: str) -> Any:
    """The public names load on first use, so that importing the package costs nothing."""
    if name in _WIDGETS:
        globals()[name] = getattr(import_module(_WIDGETS[name], __name__), name)
    elif name == "__all__" or not (name.startswith("_") or name == "api"):
        api = import_module(".api", __name__)
        globals().update({public: getattr(api, public) for public in api.__all__}, __all__=[*api.__all__, *_WIDGETS])
    if name not in globals():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
