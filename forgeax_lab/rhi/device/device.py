"""The device, which creates everything else."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self, TypeVar

from ...backends.base import WgpuObject
from ...spec import descriptors as d
from ...spec.aliases import Field
from ...spec.caps import AdapterInfo, Caps, RayQueryCaps
from ...spec.descriptors import Many
from ...spec.enums import FeatureName
from ...spec.errors import ErrorCode, Record, RhiError, brief, invalid, suggest
from ...spec.limits import Limits, limit_name, satisfies
from ...spec.presentation import Presentable
from ...wgsl.semantics.types import round_up
from ..base.arguments import parse, takes
from ..base.core import Core
from ..base.handle import Resource, own
from ..base.promise import Promise
from ..commands.bundle import RenderBundleEncoder
from ..commands.encoder import CommandEncoder
from ..commands.queue import Queue
from ..commands.readback import Reader
from ..pipelines.bind_group import BindGroup
from ..pipelines.faults import Faults
from ..pipelines.layout import BindGroupLayout, PipelineLayout
from ..pipelines.library import PipelineLibrary
from ..pipelines.pipeline import ComputePipeline
from ..pipelines.render_pipeline import RenderPipeline
from ..pipelines.shader import ShaderModule
from ..resources.acceleration import Blas, RayProvider, Tlas
from ..resources.buffer import Buffer, upload_bytes
from ..resources.imports import ExternalTexture, import_texture
from ..resources.query import QuerySet
from ..resources.texture import Sampler, Texture
from .memory import Memory

if TYPE_CHECKING:
    from .adapter import Adapter

Listener = TypeVar("Listener", bound=Callable[..., None])
Rays = Callable[[Any], RayProvider] | None
_FEATURES = Many(FeatureName)


def check_requirements(has: "Adapter | Device", features: Iterable[str], limits: object, doing: str) -> dict[str, int]:
    """Raise with everything that `has` lacks. Otherwise return the limits under their proper names."""
    if not isinstance(limits, Mapping):
        raise invalid(doing, "a dict of limits", f"got {brief(limits)}")
    given = ((key, value) for key, value in limits.items() if value is not None)
    wanted = {limit_name(key): parse(d.U64, value, doing, str(key)) for key, value in given}
    for name in wanted.keys() - has.limits.keys():
        raise invalid(doing, "WebGPU's names for limits", f"got {name!r}; {suggest(name, has.limits)}")
    missing = sorted(set(features) - has.features)
    short = {name: value for name, value in wanted.items() if not satisfies(name, has.limits[name], value)}
    if missing or short:
        lacks = [*missing, *(f"{name} = {value} (it has {has.limits[name]})" for name, value in short.items())]
        hint = f"the {type(has).__name__.lower()} lacks {', '.join(lacks)}"
        code: ErrorCode = "feature-not-enabled" if missing else "limit-exceeded"
        raise RhiError(code, doing, "every required feature and limit", hint, features=missing, limits=short)
    return wanted


class Opened(NamedTuple):
    """What a device is made of."""

    adapter: "Adapter[Any]"
    core: Core
    label: str


class Classes(NamedTuple):
    """What the creating methods make. The short form has richer ones."""

    buffer: type[Buffer] = Buffer
    texture: type[Texture] = Texture
    blas: type[Blas] = Blas
    tlas: type[Tlas] = Tlas
    encoder: type[CommandEncoder] = CommandEncoder


_OWN = Classes()


class Device(Presentable):
    """An open connection to an adapter. It ends with its session, or when nothing refers to it any more."""

    def __init__(self, opened: Opened, ray_query: bool = True, classes: Classes = _OWN, rays: Rays = None) -> None:
        """The first device of a core sets it up. A later one is a view, which shares every handle."""
        self._adapter, self._core, self._label = adapter, core, _ = opened
        self._queue, self._classes = Queue(self), classes
        features, limits, kind = core.features, core.limits, adapter._raw.kind
        period = core.backend.timestamp_period if "timestamp-query" in features and core.backend.executes else None
        compute = limits.max_compute_workgroups_per_dimension > 0
        if not hasattr(core, "device"):
            core.device, core.reader, core.faults = self, Reader(core), Faults(core)
            core.library = PipelineLibrary(self)
            simulated = adapter._simulated_rays or RayQueryCaps(False, "backend-has-no-ray-query")
            core.rays = rays(self) if rays and compute and core.backend.executes else RayProvider(simulated)
        is_withheld = core.rays.caps and not ray_query
        self._caps = Caps(
            backend_kind=kind,
            stub=adapter._raw.stub,
            software=adapter.info.software or kind == "null",
            compute=compute,
            indirect_drawing=compute,  # OpenGL gained both in one version
            first_instance_indirect="indirect-first-instance" in features,
            storage_buffer=limits.max_storage_buffers_per_shader_stage > 0,
            storage_texture=limits.max_storage_textures_per_shader_stage > 0,
            timestamp_query=period is not None,
            timestamp_period_nanoseconds=period,
            texture_compression_bc="texture-compression-bc" in features,
            texture_compression_etc2="texture-compression-etc2" in features,
            texture_compression_astc="texture-compression-astc" in features,
            rgba16float_renderable=True,
            rg11b10ufloat_renderable="rg11b10ufloat-renderable" in features,
            float32_filterable="float32-filterable" in features,
            max_color_attachments=limits.max_color_attachments,
            texture_import=kind == "null" or core.backend.native() is not None,
            external_texture=kind in ("null", "webgpu"),
            ray_query=RayQueryCaps(False, "adapter-lacks-feature") if is_withheld else core.rays.caps,
            multi_draw_indirect=compute and "multi-draw-indirect" in features,
            push_constants="immediates" in features,
            texture_binding_array="texture-binding-array" in features,
        )

    def _need_ray_query(self, doing: str, what: str) -> RayQueryCaps:
        caps = self._caps.ray_query
        if not caps:
            hint = f"{what} needs it, and this device has none: {caps.reason}"
            raise RhiError("feature-not-enabled", doing, "caps.ray_query", hint, reason=caps.reason)
        return caps

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise invalid("pickling a device", "plain data", "a device lives in one process; call fx.device() in the other")

    @property
    def label(self) -> str:
        return self._label

    @property
    def adapter(self) -> "Adapter":
        return self._adapter

    @property
    def adapter_info(self) -> AdapterInfo:
        return self._adapter.info

    @property
    def caps(self) -> Caps:
        return self._caps

    @property
    def checks(self) -> bool:
        """Whether the short form checks shaders. The long form never does."""
        return False

    @property
    def features(self) -> frozenset[str]:
        """The features that are enabled, which may be fewer than the adapter's."""
        return self._core.features

    @property
    def limits(self) -> Limits:
        return self._core.limits

    @property
    def queue(self) -> Queue:
        return self._queue

    @property
    def memory(self) -> Memory:
        """What is alive, by label and size."""
        return Memory(self._core)

    @property
    def lost(self) -> Record | None:
        """None while the device works; afterwards the `reason` and `message` of its loss."""
        return self._core.lost

    @property
    def ledger(self) -> Any:
        """What was submitted, on the null backend. None on any other."""
        return self._core.backend.ledger

    @property
    def pipeline_library(self) -> PipelineLibrary | None:
        """The index of compiled shaders and pipelines. None on the null backend, which compiles nothing."""
        return None if self.ledger is not None else self._core.library

    def require(self, features: Iterable[str] = (), limits: Mapping[str, int] | None = None) -> None:
        """Raise an error that lists every feature and limit that this device lacks."""
        doing = "checking a device"
        check_requirements(self, parse(_FEATURES, features, doing, "features"), {} if limits is None else limits, doing)

    def on_error(self, listener: Listener) -> Listener:
        """Call `listener(error)` for each error that belongs to no call, such as one in a draw function."""
        self._core.error_listeners.append(check_listener(listener))
        return listener

    def on_lost(self, listener: Listener) -> Listener:
        """Call `listener(loss)` once, when the device ends or at once if it has. A loss has a reason and a message."""
        self._core.loss_listeners.append(check_listener(listener))
        if self.lost is not None:
            listener(self.lost)
        return listener

    def native_device(self) -> WgpuObject:
        """The wgpu-py device underneath. What is done with it is not checked, and a mistake can end the process."""
        doing = "getting the native device"
        self._core.check(doing)
        native = self._core.lend()
        if native is None:
            hint = f"{self.adapter_info.summary} has none"
            raise RhiError("feature-not-enabled", doing, "a backend on wgpu-native", hint)
        return native

    def import_texture(self, texture: WgpuObject, label: str = "") -> Texture:
        """Borrow a wgpu-py texture of this device: 2d, of one sample, and bindable. `destroy` drops only our handle."""
        return import_texture(self, texture, label)

    @takes(d.EXTERNAL_TEXTURE)
    def import_external_texture(self, /, **descriptor: Field) -> ExternalTexture:
        """One video frame for a `texture_external` binding, with no copy. It expires with that frame."""
        return ExternalTexture(self, descriptor)

    @takes(d.BUFFER)
    def create_buffer(self, /, **descriptor: Field) -> Buffer:
        """A buffer of `size` zero bytes."""
        return self._classes.buffer(self, descriptor)

    @takes(d.BUFFER_WITH_DATA)
    def create_buffer_with_data(self, /, **descriptor: Field) -> Buffer:
        """A buffer that holds `data`, converted as `queue.write_buffer` converts it."""
        doing = "creating a buffer"
        checked = parse(d.BUFFER_WITH_DATA, descriptor, doing)
        memory, content = upload_bytes(checked.pop("data"), doing)
        buffer = self._classes.buffer(self, {**checked, "size": round_up(memory.size, 4), "mapped_at_creation": True})
        buffer.write_mapped(memory)
        buffer._note_write(0, memory, content)
        buffer.unmap()
        return buffer

    @takes(d.TEXTURE)
    def create_texture(self, /, **descriptor: Field) -> Texture:
        return self._classes.texture(self, descriptor)

    @takes(d.SAMPLER)
    def create_sampler(self, /, **descriptor: Field) -> Sampler:
        return Sampler(self, descriptor)

    @takes(d.SHADER_MODULE)
    def create_shader_module(self, /, **descriptor: Field) -> ShaderModule:
        """Compile WGSL. An error gives the line and column."""
        return ShaderModule(self, descriptor)

    @takes(d.BIND_GROUP_LAYOUT)
    def create_bind_group_layout(self, /, **descriptor: Field) -> BindGroupLayout:
        return BindGroupLayout(self, descriptor)

    @takes(d.PIPELINE_LAYOUT)
    def create_pipeline_layout(self, /, **descriptor: Field) -> PipelineLayout:
        return PipelineLayout(self, descriptor)

    @takes(d.BIND_GROUP)
    def create_bind_group(self, /, **descriptor: Field) -> BindGroup:
        return BindGroup(self, descriptor)

    @takes(d.COMPUTE_PIPELINE)
    def create_compute_pipeline(self, /, **descriptor: Field) -> ComputePipeline:
        return ComputePipeline(self, descriptor)._finish()

    @takes(d.COMPUTE_PIPELINE)
    def create_compute_pipeline_async(self, /, **descriptor: Field) -> Promise[ComputePipeline]:
        return ComputePipeline(self, descriptor)._promise()

    @takes(d.RENDER_PIPELINE)
    def create_render_pipeline(self, /, **descriptor: Field) -> RenderPipeline:
        return RenderPipeline(self, descriptor)._finish()

    @takes(d.RENDER_PIPELINE)
    def create_render_pipeline_async(self, /, **descriptor: Field) -> Promise[RenderPipeline]:
        return RenderPipeline(self, descriptor)._promise()

    @takes(d.LABELLED)
    def create_command_encoder(self, /, **descriptor: Field) -> CommandEncoder:
        return self._classes.encoder(self, descriptor)

    @takes(d.RENDER_BUNDLE_ENCODER)
    def create_render_bundle_encoder(self, /, **descriptor: Field) -> RenderBundleEncoder:
        return RenderBundleEncoder(self, descriptor)

    @takes(d.QUERY_SET)
    def create_query_set(self, /, **descriptor: Field) -> QuerySet:
        return QuerySet(self, descriptor)

    @takes(d.BLAS)
    def create_blas(self, /, **descriptor: Field) -> Blas:
        """Room for a BLAS of these sizes. `encoder.build_acceleration_structures` fills it."""
        return self._classes.blas(self, descriptor)

    @takes(d.TLAS)
    def create_tlas(self, /, **descriptor: Field) -> Tlas:
        """Room for a TLAS. `encoder.build_acceleration_structures` fills it."""
        return self._classes.tlas(self, descriptor)

    def destroy_buffer(self, buffer: Buffer) -> None:
        self._destroy(buffer, "Buffer")

    def destroy_texture(self, texture: Texture) -> None:
        self._destroy(texture, "Texture")

    def destroy_query_set(self, query_set: QuerySet) -> None:
        self._destroy(query_set, "QuerySet")

    def destroy_blas(self, blas: Blas) -> None:
        self._destroy(blas, "Blas")

    def destroy_tlas(self, tlas: Tlas) -> None:
        self._destroy(tlas, "Tlas")

    def _destroy(self, resource: Resource, kind: str) -> None:
        own(self._core, resource, kind, f"destroying a {kind}", "the argument").destroy()


def check_listener(listener: Listener) -> Listener:
    if not callable(listener):
        raise invalid("adding a listener", "a function", f"got {brief(listener)}")
    return listener
