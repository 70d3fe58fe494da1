"""A Jupyter-first GPU lab. Start with `dev = forgeax_lab.device()`."""

import lazy_loader

__version__ = "0.2.0"
# The public names are those of __init__.pyi. Each loads on first use, so that importing the package costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def load_ipython_extension(shell: object) -> None:
    """`%load_ext forgeax_lab` adds the cell magic `%%wgsl`."""
    from .display.notebook.magic import register

    register(shell)
