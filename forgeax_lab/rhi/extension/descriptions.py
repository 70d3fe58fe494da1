"""What a feature may know of a handle beyond its public properties. `about(handle)` gives it, and it is read-only."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

from ... import rhi
from ...spec.descriptors import Fields
from ...spec.formats import Format
from ...spec.presentation import View
from ...wgsl.host.layout import Layout
from ...wgsl.link import Source
from ...wgsl.semantics.module import Module
from ..base.handle import Allocation
from ..commands.drawing import Drawer
from ..commands.recorder import Recorder
from ..commands.recording import Recording
from ..pipelines.checks import Checks
from ..pipelines.layout import Slot
from ..pipelines.library import Compiled
from ..pipelines.programs import Program
from ..pipelines.render_pipeline import Targets
from ..pipelines.stage import Stage
from ..resources.instances import Instances
from ..resources.texture import Extent

_CLASSES: dict[type, type["Description"]] = {}


class Description(View):
    def __init_subclass__(cls, of: tuple[type, ...]) -> None:
        super().__init_subclass__()
        _CLASSES.update(dict.fromkeys(of, cls))


class OfHandle(Description, of=(rhi.Handle,)):
    kind: str
    descriptor: Fields  # checked, with the defaults filled in


class OfResource(OfHandle, of=(rhi.Resource,)):
    allocation: Allocation
    shared: bool  # with another library
    gpu_writes: int  # it grows with each pass or copy into it that is recorded


class OfBuffer(OfResource, of=(rhi.Buffer,)):
    content: Layout | None  # what the bytes mean, if that was `declared` or an upload has shown it
    declared: bool
    layout: Layout  # the content, or else bytes
    as_indices: Callable[[], tuple[str, int]]


class OfTexture(OfResource, of=(rhi.Texture,)):
    format: Format
    can_copy: bool
    mip_size: Callable[[int], Extent]
    stored_size: Callable[[int], Extent]  # in whole blocks


class OfView(OfHandle, of=(rhi.TextureView,)):
    mips: range
    layers: range


class OfQuerySet(OfResource, of=(rhi.QuerySet,)):
    fresh: int  # a bit for each query that was written and not yet resolved


class OfStructure(OfResource, of=()):
    place: Any  # what the ray provider allocated
    build: int  # the number of the last build that was submitted


class OfBlas(OfStructure, of=(rhi.Blas,)):
    counts: Sequence[int]  # of each geometry's triangles


class OfTlas(OfStructure, of=(rhi.Tlas,)):
    instances: Instances | None
    blas_builds: tuple[int, ...]
    is_far: bool


class OfModule(OfHandle, of=(rhi.ShaderModule,)):
    source: Source
    tree: Module


class OfGroupLayout(OfHandle, of=(rhi.BindGroupLayout,)):
    slots: Mapping[int, Slot]
    names: Mapping[int, str]


class OfLayout(OfHandle, of=(rhi.PipelineLayout,)):
    groups: Sequence[rhi.BindGroupLayout]


class OfGroup(OfHandle, of=(rhi.BindGroup,)):
    layout: rhi.BindGroupLayout
    bound: Mapping[int, Any]
    resources: tuple[rhi.Resource, ...]
    written: frozenset[int]  # serial numbers


class OfPipeline(OfHandle, of=(rhi.Pipeline,)):
    stages: Sequence[Stage]
    layout: rhi.PipelineLayout
    checks: Checks
    unchecked: str | None  # why it cannot have the checks that were asked for
    program: Program
    compiled: Compiled


class OfRenderPipeline(OfPipeline, of=(rhi.RenderPipeline,)):
    targets: Targets
    far: float | None  # what depth has to start as


class OfRecorded(OfHandle, of=(Recorder, rhi.CommandBuffer)):
    recording: Recording


class OfDrawer(OfRecorded, of=(Drawer,)):
    targets: Targets


class OfBundle(OfRecorded, of=(rhi.RenderBundle,)):
    formats: Fields


@overload
def about(handle: rhi.Buffer) -> OfBuffer: ...
@overload
def about(handle: rhi.Texture) -> OfTexture: ...
@overload
def about(handle: rhi.TextureView) -> OfView: ...
@overload
def about(handle: rhi.QuerySet) -> OfQuerySet: ...
@overload
def about(handle: rhi.Blas) -> OfBlas: ...
@overload
def about(handle: rhi.Tlas) -> OfTlas: ...
@overload
def about(handle: rhi.Blas | rhi.Tlas) -> OfStructure: ...
@overload
def about(handle: rhi.Resource) -> OfResource: ...
@overload
def about(handle: rhi.ShaderModule) -> OfModule: ...
@overload
def about(handle: rhi.BindGroupLayout) -> OfGroupLayout: ...
@overload
def about(handle: rhi.PipelineLayout) -> OfLayout: ...
@overload
def about(handle: rhi.BindGroup) -> OfGroup: ...
@overload
def about(handle: rhi.RenderPipeline) -> OfRenderPipeline: ...
@overload
def about(handle: rhi.Pipeline) -> OfPipeline: ...
@overload
def about(handle: Drawer) -> OfDrawer: ...
@overload
def about(handle: rhi.RenderBundle) -> OfBundle: ...
@overload
def about(handle: Recorder | rhi.CommandBuffer | rhi.RenderBundle) -> OfRecorded: ...
@overload
def about(handle: rhi.Handle) -> OfHandle: ...
def about(handle: rhi.Handle) -> Description:
    if (kind := _CLASSES.get(handle.__class__)) is None:
        kind = _CLASSES[handle.__class__] = next(_CLASSES[base] for base in type(handle).__mro__ if base in _CLASSES)
    return kind(handle)
