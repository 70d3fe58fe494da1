"""Binding by the shader's own names, for the short form and for the lab's own kernels."""

import sys
import weakref
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from threading import get_ident
from time import perf_counter
from typing import Any, TypeAlias

from ...spec import flags as f
from ...spec.commands import DISPATCH, SET_BIND_GROUP
from ...spec.errors import brief, invalid, suggest
from ...wgsl.host.convert import is_bytes
from ...wgsl.host.layout import layout_for
from ...wgsl.host.values import LiveValue, value_packer
from ...wgsl.reflection import Binding, Immediate
from ...wgsl.semantics.types import BindingArray, Opaque
from ..base.arguments import Rules
from ..base.handle import Handle, own
from ..pipelines.bind_group import BindGroup, check_resource
from ..pipelines.faults import current_owner
from ..pipelines.layout import Slot
from ..pipelines.pipeline import Pipeline, check_buffer
from ..resources.buffer import Buffer, padded, upload_bytes
from ..resources.texture import Texture
from .compute_pass import ComputePassEncoder
from .drawing import Drawer
from .encoder import CommandEncoder
from .recorder import Binder

Bound: TypeAlias = Any  # a resource, a range of a buffer, or a value, which is checked against its binding
_CACHED_GROUPS = 16384
_PLAIN = (float, int, tuple)


def is_reference(value: Bound) -> bool:
    return isinstance(value, Handle) or (value.__class__ is dict and isinstance(value.get("buffer"), Handle))


def _as_declared(texture: Texture, slot: Slot) -> Handle:
    """The view of a whole texture that the shader's type asks for: a cube, an array, or its depth."""
    wanted, layers, format = slot.options.get("view_dimension", "2d"), texture.size[2], texture._format
    fits = {"2d-array": True, "cube": layers == 6, "cube-array": layers % 6 == 0}.get(wanted, False)
    view = {"dimension": wanted} if fits and texture.dimension == "2d" and texture.sample_count == 1 else {}
    if format.has_depth and format.has_stencil and slot.kind == "texture":
        view["aspect"] = "stencil-only" if slot.options["sample_type"] == "uint" else "depth-only"
    return texture.create_view(**view) if view else texture


class NamedBindings:
    """Turns `{name: resource or value}` into bind groups for one pipeline layout, and remembers them.

    A value for a uniform gets its own slot in the recording, chosen by a dynamic offset, so steps that differ only in
    their values share a bind group.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._device, self._layouts, self._name = pipeline._device, pipeline._layout._groups, pipeline.title
        self._core, self._checks_content = pipeline._core, pipeline._checks_content
        self.declared: dict[str, Binding] = {}
        self.used: dict[str, Binding] = {}
        for stage in pipeline._stages:
            self.declared.update(stage.module.bindings)
            self.used.update(stage.entry.bindings)
        self._packers: dict[str, Callable[[Any], bytes]] = {}
        plans: dict[int, list[tuple[str, int | None]]] = {}  # each name, with its place among the packers
        for binding in sorted(self.used.values(), key=lambda binding: binding.binding):
            place = None
            if self._layouts[binding.group]._slots[binding.binding].is_dynamic:
                assert not isinstance(binding.type, Opaque)
                place, self._packers[binding.name] = len(self._packers), value_packer(binding.type, binding.name)
            plans.setdefault(binding.group, []).append((binding.name, place))
        immediates = {one.name: one for stage in pipeline._stages if (one := stage.entry.immediate)}
        hint = f"got {' and '.join(immediates)}, which would share their bytes"
        self._rules().need(len(set(immediates.values())) < 2, "one var<immediate> for both stages", hint)
        self._packers |= {name: value_packer(one.type, name) for name, one in immediates.items()}  # the last
        self._immediates = immediates
        self._plans, self.names = tuple(plans.items()), {**self.used, **immediates}.keys()
        self._known = [*self.declared, *(n for stage in pipeline._stages for n in stage.module.reflection.immediates)]
        self._has_run = False  # so that what the backend has against the pipeline is raised by a call of its own
        self._cache: dict[tuple[int, ...], tuple[BindGroup, list[Any]]] = {}

    @property
    def group_count(self) -> int:
        return len(self._cache)

    def check_names(self, names: Collection[str], complete: bool) -> None:
        doing = f"binding to {self._name}"
        for name in names:
            if name not in self._known:
                hint = f"got {brief(name)}; {suggest(name, self._known)}"
                raise invalid(doing, "the names that the shader declares", hint)
        needed: list[Binding | Immediate] = [*self.used.values(), *self._immediates.values()]
        if complete and (missing := [one for one in needed if one.name not in names]):
            wanted = "; ".join(binding.declaration for binding in missing)
            hint = f"pass {missing[0].name}=...; missing: {wanted}"
            raise invalid(doing, "something for each binding that the shader uses", hint)

    def fixed(self, name: str, value: Bound) -> Bound:
        """A checked stand-in for `value` that later changes to it do not reach."""
        if name not in self.names:
            return value
        if name in self._packers and not self._is_bound_by_reference(name, value):
            return value if isinstance(value, LiveValue) else self._packers[name](value)
        rules, binding = self._rules(), self.used[name]
        resource, layout = self._resource(rules, binding, value), self._layouts[binding.group]
        check_resource(rules, layout._slots[binding.binding], resource, layout._where(binding.binding))
        return resource

    def dispatch(
        self,
        pipeline: Pipeline,
        encoder: CommandEncoder | ComputePassEncoder | None,
        values: Mapping[str, Any],
        size: tuple[Any, ...],
    ) -> None:
        """Record into an encoder or a compute pass, or with None submit. `size` is three counts, or is indirect."""
        core, packed = self._core, self._packed(values)
        if encoder is not None:
            if isinstance(encoder, CommandEncoder) and encoder._core is core:
                compute = encoder._shared_pass()
            else:
                kind = "CommandEncoder" if isinstance(encoder, CommandEncoder) else "ComputePassEncoder"
                compute = own(core, encoder, kind, f"calling {self._name}", "encoder (an encoder or a pass)")
            self._record(pipeline, compute, values, packed, size, False)
            return
        batch = core.batch
        if (now := perf_counter()) < batch.soon and self._has_run and len(size) == 3:
            with core.lock:
                gathering = batch.pass_for(current_owner(), self._device)
                if gathering is not None and self._record(pipeline, gathering, values, packed, size, True):
                    batch.soon, batch.calls = now + batch.GAP, batch.calls - 1
                    batch.workgroups -= size[0] * size[1] * size[2]
                    if batch.calls > 0 and batch.workgroups > 0 and now < batch.due:
                        return
                else:
                    gathering = None
            if gathering is not None:
                return batch.send()
        recorder = CommandEncoder(self._device, {})
        try:
            self._record(pipeline, recorder._shared_pass(), values, packed, size, False)
            self._device._queue.submit([recorder.finish()])
        except BaseException:
            recorder._discard()
            raise
        self._has_run, batch.soon = True, perf_counter() + batch.GAP

    def _record(
        self,
        pipeline: Any,
        compute: ComputePassEncoder,
        values: Mapping[str, Any],
        packed: list[bytes | None],
        size: tuple[Any, ...],
        only_known: bool,
    ) -> bool:
        """With `only_known`, False for a call that the backend or the queue might still refuse."""
        if compute._pipeline is not pipeline or (
            (report := compute._report)  # a fault names the line of its own call
            and ((caller := sys._getframe(3)).f_lasti != report.instruction or caller.f_code is not report.code)
        ):
            compute.set_pipeline(pipeline)
        if not self._apply(compute, values, packed, only_known):
            return False
        if len(size) != 3:
            compute.dispatch_workgroups_indirect(*size)
        elif (x := size[0]) | (y := size[1]) | (z := size[2]) > compute._most:
            if only_known:
                return False
            compute._dispatch_any(x, y, z)
        elif compute._ready:
            compute._commands.append((DISPATCH, x, y, z))
        else:
            compute.dispatch_workgroups(x, y, z)
        return True

    def use(self, pipeline: Pipeline, recorder: Drawer | ComputePassEncoder, values: Mapping[str, Any]) -> None:
        """Set the pipeline and every bind group on a pass or a bundle encoder."""
        packed = self._packed(values)
        if recorder._pipeline is not pipeline or (recorder._report and recorder._report is not pipeline._report()):
            recorder.set_pipeline(pipeline)  # type: ignore[arg-type]
        self._apply(recorder, values, packed, False)

    def _packed(self, values: Mapping[str, Any]) -> list[bytes | None]:
        """The bytes of each uniform that is given by value. It may run the caller's code, so no lock is held."""
        if values.keys() != self.names:
            self.check_names(values, complete=True)
        packed: list[bytes | None] = []
        for name, pack in self._packers.items():
            value = values[name]
            is_value = value.__class__ in _PLAIN or (value.__class__ is dict and "buffer" not in value)
            packed.append(pack(value) if is_value or not self._is_bound_by_reference(name, value) else None)
        return packed

    def _is_bound_by_reference(self, name: str, value: Bound) -> bool:
        if (found := is_reference(value)) and (immediate := self._immediates.get(name)):
            raise invalid(f"binding to {self._name}", f"a value for {immediate.declaration}", f"got {brief(value)}")
        return found

    def _apply(self, recorder: Binder, values: Mapping[str, Any], packed: list[bytes | None], only_known: bool) -> bool:
        recording = recorder._recording
        if recording.thread != get_ident():
            recorder._check_open("binding")
        for index, plan in self._plans:
            ids, offsets = [index], []
            for name, place in plan:
                if place is None:
                    ids.append(id(values[name]))
                    continue
                value, offset = (values[name], 0) if (data := packed[place]) is None else recording.stage(data)
                ids.append(id(value))
                offsets.append(offset)
            if (cached := self._cache.get(key := tuple(ids))) is None or (group := cached[0])._signature is None:
                if only_known:
                    return False
                group = self._group(recorder, key, plan, values)
            if only_known and group._structures:
                return False
            if recorder._accepted.get(group._signature) is not index:  # small ints are single objects: see `Binder`
                recorder._ready = False
            if recorder._watching or group._structures:
                recorder._use_group(index, group, tuple(offsets))
            else:
                recorder._groups[index] = group
                recording.commands.append((SET_BIND_GROUP, index, group, tuple(offsets)))
        if self._immediates and (data := packed[-1]):
            recorder._use_immediates(0, tuple(memoryview(data + bytes(-len(data) % 4)).cast("i")))
        return True

    def _rules(self) -> Rules:
        return Rules(self._device._core, f"to {self._name}", {}, "binding")

    def _resource(self, rules: Rules, binding: Binding, value: Bound) -> Bound:
        """`value` if it is a resource; otherwise a new buffer that holds a copy of it."""
        type, name = binding.type, binding.name
        if isinstance(type, BindingArray) and isinstance(value, (list, tuple)):
            return tuple(self._resource(rules, replace(binding, type=type.element), item) for item in value)
        if isinstance(value, Texture) and value._core is self._core and not value._destroyed:
            return _as_declared(value, self._layouts[binding.group]._slots[binding.binding])
        if isinstance(type, Opaque) or is_reference(value):
            if self._checks_content and isinstance(value, Buffer) and not isinstance(type, Opaque) and value.size:
                check_buffer(binding, value, 0, value.size, rules.doing)
            return value
        hint = f"got {brief(value)}, and the shader's writes to a copy would be lost"
        cure = "pass dev.buffer(array), and read() it"
        rules.need(binding.access == "read", f"a buffer for {binding.declaration}", f"{hint}; {cure}")
        if is_bytes(value):
            memory, content = upload_bytes(value, rules.doing)
        else:
            content = layout_for(type, value, rules.doing, name)
            memory = content.pack(value, rules.doing, name)
        memory = padded(memory)
        buffer = Buffer(self._device, {"label": name, "size": memory.size, "usage": f.STORAGE | f.UNIFORM})
        buffer._declare(content)
        self._device.queue._write(buffer, 0, memory, None)
        return buffer

    def _group(self, recorder: Binder, key: tuple[int, ...], plan: Any, values: Mapping[str, Any]) -> BindGroup:
        rules, chunks = self._rules(), {id(chunk): chunk for chunk, _ in recorder._recording.chunks}
        entries, watched = [], []
        for (name, _), identity in zip(plan, key[1:], strict=True):
            binding, value = self.used[name], chunks.get(identity, values[name])
            if isinstance(value, Handle):
                watched.append(value)
                value = value._alias()  # so that the cache does not keep the caller's handle alive
            resource = value if identity in chunks else self._resource(rules, binding, value)
            if identity in chunks:
                resource = {"buffer": resource, "size": getattr(binding.type, "size", None)}
            elif isinstance(resource, Buffer) and binding.kind == "uniform" and resource.size:
                resource = {"buffer": resource, "size": min(resource.size, getattr(binding.type, "size", 0) + 3 & -4)}
            entries.append({"binding": binding.binding, "resource": resource})
        group = BindGroup(self._device, {"layout": self._layouts[key[0]], "entries": entries}, rules)
        if len(watched) == len(plan):
            cache = self._cache
            if len(cache) >= _CACHED_GROUPS:
                cache.clear()
            cache[key] = group, [weakref.ref(handle, lambda _: cache.pop(key, None)) for handle in watched]
        return group
