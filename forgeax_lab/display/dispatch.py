"""What `spec.presentation.present` calls. A repr never raises, and each library loads only when it is needed."""

import sys
from typing import TYPE_CHECKING, Any

from ..rhi.extension import NOBODY, owned_by
from .describe import describe
from .document import Document, Note

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..lab.structures import Tlas
    from ..lab.texture import Texture
    from ..mesh.camera import OrbitCamera
    from ..spec.aliases import Size
    from ..tape.replay import Replay


def _document(subject: object) -> Document:
    try:
        with owned_by(NOBODY):
            return describe(subject)
    except Exception as error:
        return Document(type(subject).__name__, blocks=[Note(f"This could not be described: {error!r}", warning=True)])


def text(subject: object) -> str:
    from . import text as renderer

    return renderer.render(_document(subject))


def html(subject: object) -> str:
    from . import html as renderer

    if "IPython" in sys.modules:
        follow_cells(None)
    return renderer.render(_document(subject))


def bundle(subject: object) -> dict[str, str]:
    """Both reprs for IPython, from one look at the subject."""
    from .notebook.exports import exports
    from .notebook.lines import running_shell

    follow_cells(None)
    return exports.bundle(running_shell(), subject, _document(subject))


def follow_cells(_: None) -> None:
    from .notebook.cells import cells

    cells.follow()


def place(filename: str, line: int) -> str:
    from .tracebacks import place

    return place(filename, line)


def traceback(error: BaseException) -> list[str]:
    from .tracebacks import short_traceback

    return short_traceback(error)


def plot(subject: object, ax: "Axes | None" = None, **options: object) -> Any:
    from . import timing_plots, tree_plots  # noqa: F401  (they register their plots)
    from .plots import plot

    return plot(subject, ax=ax, **options)


def plot_steps(tlas: "Tlas", camera: "OrbitCamera | None", size: "Size", ax: "Axes | None") -> "Axes":
    from .tree_plots import plot_steps

    return plot_steps(tlas, camera, size, ax)


def explore(texture: "Texture") -> Any:
    from .explorer import TextureExplorer
    from .volume import VolumeExplorer

    return (
        VolumeExplorer(texture)
        if texture.dimension == "3d" and texture.device.caps.compute
        else TextureExplorer(texture)
    )


def inspect(replay: "Replay") -> Any:
    from .inspector import Inspector

    return Inspector(replay)


def show(texture: "Texture", mip: int, layer: int) -> None:
    from IPython.display import display

    from . import pictures
    from .sampling import texels_caption, texture_sample

    texels, format, _ = texture_sample(texture, mip, layer, None, None)
    picture, how = pictures.displayable(texels, format)
    caption = f"{texture.title}: {texels.shape[1]} x {texels.shape[0]}, {texture.format}"
    display({"image/png": pictures.png(pictures.enlarged(picture)), "text/plain": caption}, raw=True)
    if how := texels_caption(texture, 1, how):
        print(how[0].upper() + how[1:] + ".")
