"""Bind groups."""

from collections.abc import Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any, NamedTuple

from ...spec import descriptors as d, flags as f
from ...spec.descriptors import fields
from ...spec.errors import RhiError, brief, invalid, refused
from ...spec.formats import NORM_16
from ..base.arguments import Rules
from ..base.handle import Handle, Resource, own
from ..base.weak import Members
from ..resources import compatibility
from ..resources.buffer import Buffer, span, usable
from ..resources.texture import Texture, TextureView, need_usage
from ..resources.usage import Scope, Use, view_use
from .layout import BindGroupLayout, Slot

if TYPE_CHECKING:
    from ..device.device import Device


class BufferRange(NamedTuple):
    buffer: Buffer
    offset: int
    size: int


class Signature:
    """Stands for all bind groups that any pipeline would judge alike: same layout, sizes and contents."""


def _alignment(rules: Rules, slot: Slot) -> int:
    return rules.core.limits[f"min-{'uniform' if slot.is_uniform else 'storage'}-buffer-offset-alignment"]


def _bind_buffer(rules: Rules, slot: Slot, resource: Any, where: str) -> BufferRange:
    if isinstance(resource, Mapping):
        given = rules.parse(d.BUFFER_BINDING, resource, where)
        resource, offset, size = given["buffer"], given["offset"], given["size"]
    else:
        offset, size = 0, None
    space = "uniform" if slot.is_uniform else "storage"
    buffer = usable(rules.core, resource, f.UNIFORM if slot.is_uniform else f.STORAGE, rules.doing, where)
    offset, size = span(buffer, offset, size, _alignment(rules, slot), rules.doing, whole_words=not slot.is_uniform)
    hint = f"the range of {buffer.title} is empty; omit size to bind all of it"
    rules.need(size, f"at least one byte for {where}", hint)
    rules.within(size, f"max-{space}-buffer-binding-size", f"the bytes bound to {where}")
    least = slot.options["min_binding_size"]
    rules.need(size >= least, f"at least {least} bytes for {where}", f"{buffer.title} gives {size}")
    return BufferRange(buffer, offset, size)


def _bind_view(rules: Rules, slot: Slot, resource: object, where: str) -> TextureView:
    options = slot.options
    if isinstance(resource, Texture):
        resource = own(rules.core, resource, "Texture", rules.doing, where).create_view()
    view: TextureView = own(rules.core, resource, "TextureView", rules.doing, where)
    need_usage(view, f.STORAGE_BINDING if slot.kind == "storage_texture" else f.TEXTURE_BINDING, rules.doing, where)
    if slot.kind == "external_texture":
        options = fields(d.BINDING_LAYOUTS["texture"])
    dimension, format = options["view_dimension"], view._format
    if view.dimension != dimension:
        cure = {"3d": '; create the texture with dimension="3d"', "cube": "; a cube is six square layers"}.get(
            dimension
        )
        rules.need(False, f"a {dimension} view for {where}", f"{view.title} is {view.dimension}{cure or ''}")
    if rules.core.backend.compatibility:
        compatibility.check_view(view, slot.kind == "storage_texture", rules.doing)
    if slot.kind == "storage_texture":
        hint = f"got {format.name}; declare the view's format in the shader, with {format.name} in its texture's type"
        rules.need(format.name == options["format"], f"the format {options['format']} for {where}", hint)
        rules.need(len(view._mips) == 1, f"one mip level for {where}", "use create_view(mip_level_count=1)")
        return view
    samples = view.texture.sample_count
    wanted = "a multisampled texture" if options["multisampled"] else "a texture with one sample"
    rules.need(options["multisampled"] == (samples > 1), f"{wanted} for {where}", f"{view.title} has {samples}")
    both = format.has_depth and format.has_stencil
    rules.need(not both, f"one aspect for {where}", "use create_view(aspect='depth-only') or 'stencil-only'")
    sample_type, has = options["sample_type"], format.sample_type
    if sample_type == "float" and format.is_color and format.dtype == "f4":
        rules.feature("float32-filterable", f"filtering {format.name} at {where}")
    elif sample_type == "float" and format.feature == NORM_16:
        rules.feature("norm16-filterable", f"filtering {format.name} at {where}")
    else:
        fits = sample_type == has or (sample_type == "unfilterable-float" and has in ("float", "depth"))
        expected = f"a texture of sample type {sample_type} for {where}"
        rules.need(fits, expected, f"{view.title} is {format.name} ({has})")
    return view


def _bind_sampler(rules: Rules, slot: Slot, resource: object, where: str) -> Handle:
    sampler, wanted = own(rules.core, resource, "Sampler", rules.doing, where), slot.options["type"]
    fits = sampler._type == wanted or (wanted, sampler._type) == ("filtering", "non-filtering")
    cure = '; create it with compare=, such as "less"' * (wanted == "comparison")
    rules.need(fits, f"a {wanted} sampler for {where}", f"{sampler.title} is a {sampler._type} one{cure}")
    return sampler


def check_resource(rules: Rules, slot: Slot, resource: object, where: str) -> Any:
    """What `resource` binds at `slot`: a buffer range, a view, a sampler, a tuple of either, or a TLAS."""
    if slot.length:
        is_list = isinstance(resource, (list, tuple))
        items: Any = resource if is_list else ()
        hint = f"got {len(items) if is_list else brief(resource)}"
        rules.need(len(items) == slot.length, f"a list of {slot.length} {slot.kind}s for {where}", hint)
        single = slot._replace(length=None)
        return tuple(check_resource(rules, single, item, f"{where}[{at}]") for at, item in enumerate(items))
    if slot.kind == "acceleration_structure":
        return own(rules.core, resource, "Tlas", rules.doing, where)
    if slot.kind == "external_texture" and getattr(resource, "_kind", "") == "ExternalTexture":
        return own(rules.core, resource, "ExternalTexture", rules.doing, where)
    return {"buffer": _bind_buffer, "sampler": _bind_sampler}.get(slot.kind, _bind_view)(rules, slot, resource, where)


class BindGroup(Handle):
    """Resources, bound to the entries of a layout."""

    _kind = "BindGroup"
    # Set once the group has passed its checks, and unset when a resource changes. See `Signature`.
    _signature: Signature | None = None
    _plain_signature: Signature | None = None  # the same, if the group needs no dynamic offsets

    def __init__(self, device: "Device", descriptor: dict[str, Any], rules: Rules | None = None) -> None:
        rules = rules or Rules(device._core, "a bind group", descriptor)
        checked = rules.parse(d.BIND_GROUP, descriptor)
        layout: BindGroupLayout = checked["layout"]
        given = {entry["binding"]: entry["resource"] for entry in checked["entries"]}
        if given.keys() != layout._slots.keys() or len(given) != len(checked["entries"]):
            hint = f"got bindings {[entry['binding'] for entry in checked['entries']]}"
            if layout._names and given.keys() - layout._slots.keys():
                hint += "; an automatic layout leaves out what the shader never uses"
            expected = "one entry each for " + (", ".join(map(layout._where, layout._slots)) or "nothing")
            raise invalid(rules.doing, expected, hint)

        self._layout = layout
        self._bound: dict[int, Any] = {}
        self._uses: list[Use] = []
        self._structures: list[Any] = []
        self._dynamic: list[tuple[int, int]] = []  # for each dynamic offset: its alignment and its largest value
        for binding, slot in layout._slots.items():
            self._bound[binding] = check_resource(rules, slot, given[binding], layout._where(binding))
            self._note_use(rules, slot, self._bound[binding], layout._where(binding))
        if device._core.backend.compatibility:
            compatibility.check_levels((v for v in self._bound.values() if isinstance(v, TextureView)), rules.doing)
        frames = (bound for bound in self._bound.values() if getattr(bound, "_kind", "") == "ExternalTexture")
        self._held = (*(use.resource for use in self._uses), *self._structures, *frames)
        self._touched = frozenset(use.resource._serial for use in self._uses)
        self._written = frozenset(use.resource._serial for use in self._uses if use.writes)
        super().__init__(device, checked)
        with self._core.lock:  # so that a destroy either refuses this group or finds it
            self._create()
            for resource in self._held:
                if resource._groups is None:
                    resource._groups = Members()
                resource._groups.add(self)
            self._sign()

    def __deepcopy__(self, memo: dict[int, Any]) -> "BindGroup":
        entries = [deepcopy({**entry}, memo) for entry in self._descriptor["entries"]]
        return BindGroup(self._device, {**self._descriptor, "entries": entries})

    def _note_use(self, rules: Rules, slot: Slot, bound: object, where: str) -> None:
        role = f"{'read' if slot.mode in ('read', 'read-only') else 'written'} at {where}"
        if slot.kind == "acceleration_structure":
            self._structures.append(bound)
        elif type(bound) is tuple:
            for item in bound:
                self._note_use(rules, slot, item, where)
        elif isinstance(bound, TextureView):
            self._uses.append(view_use(bound, slot.mode, role))
        elif isinstance(bound, BufferRange):
            buffer, offset, size = bound
            # With a dynamic offset, where the range lies is not known yet; wgpu then allows an overlap.
            part = range(0) if slot.is_dynamic else range(offset, offset + size)
            self._uses.append(Use(buffer, slot.mode, role, (part,)))
            if slot.mode != "read":
                buffer._note_gpu_write()
            if slot.is_dynamic:
                self._dynamic.append((_alignment(rules, slot), buffer._size - offset - size))

    def _create(self) -> None:
        """Make the native group. One that holds a TLAS is made again whenever the ray data moves."""
        core = self._core
        with core.lock:
            for resource in self._held:
                own(core, resource, resource._kind, "creating a bind group", "a resource")
            entries = {b: item._asdict() if isinstance(item, BufferRange) else item for b, item in self._bound.items()}
            if self._structures:
                self._ray_version = core.rays.version
                entries = core.rays.bind(entries)
            listed = tuple({"binding": binding, "resource": resource} for binding, resource in entries.items())
            native = fields(d.BIND_GROUP, label=self.label, layout=self._layout, entries=listed)
            self._adopt(core.backend.create("bind_group", native))

    def _refresh(self) -> None:
        if self._structures and self._ray_version != self._core.rays.version:
            self._create()

    def _sign(self) -> None:
        try:
            if len(self._touched) < len(self._uses):
                Scope(one_work=True).add(self._uses, "")
        except RhiError:
            return  # it conflicts with itself, which is reported where it is used
        ranges = (item for item in self._bound.values() if isinstance(item, BufferRange))
        key = (self._layout._key, *((size, not offset and b._content, b._declared) for b, offset, size in ranges))
        self._signature = self._core.signatures.setdefault(key, Signature())
        self._plain_signature = None if self._dynamic or self._structures else self._signature

    def _offsets(self, given: Any, doing: str) -> tuple[int, ...]:
        """Checked dynamic offsets."""
        if not len(given) and self._layout._offsets_optional:
            return (0,) * len(self._dynamic)
        if len(given) != len(self._dynamic):
            raise invalid(doing, f"{len(self._dynamic)} dynamic offsets for {self.title}", f"got {len(given)}")
        for offset, (align, most) in zip(given, self._dynamic, strict=False):
            if offset % align or offset > most:
                expected = f"a dynamic offset that is a multiple of {align}, up to {most}"
                raise refused(doing, expected, f"got {brief(offset)}")
        return given

    @property
    def _resources(self) -> tuple[Resource, ...]:
        return self._held
