"""A compute shader that is called like a function."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from ..rhi import Buffer, CommandEncoder, ComputePassEncoder, ComputePipeline, ShaderModule
from ..rhi.extension import Checks, Options, about, compiled, parse
from ..spec import descriptors as d
from ..spec.errors import brief, invalid
from ..wgsl.link import Source
from ..wgsl.semantics.guards import unguarded_write
from ..wgsl.semantics.uniformity import has_barrier
from .bindable import Bindable, Constants, Indirect, Shader, shader_of

if TYPE_CHECKING:
    from .device import Device


class Kernel(Bindable, ComputePipeline):
    """A compute pipeline. Call it with the shader's bindings by name, and a size."""

    device: "Device"
    _options = ("threads", "workgroups", "indirect", "encoder")

    def __init__(
        self,
        device: "Device",
        source: Shader,
        entry_point: str | None,
        constants: Constants,
        label: str,
        checks: Checks,
    ) -> None:
        stage = {"module": shader_of(device, source, label), "entry_point": entry_point, "constants": constants}
        descriptor = {"label": label, "layout": "auto", "compute": stage}
        ComputePipeline.__init__(self, device, descriptor, Options(checks, named=True))
        compiled(self)
        self._name_bindings()
        self._last_size: tuple[object, tuple[int, ...]] = (None, ())

    def _rebuilt(self, changed: Callable[[ShaderModule], Source]) -> Self:
        stage, source = about(self).stages[0], changed(self.module)
        return type(self)(self.device, source, stage.entry.name, stage.constants, self.label, about(self).checks)

    def __call__(
        self,
        /,
        *unnamed: object,
        threads: int | Sequence[int] | None = None,
        workgroups: int | Sequence[int] | None = None,
        indirect: Indirect | None = None,
        encoder: CommandEncoder | ComputePassEncoder | None = None,
        **bindings: object,
    ) -> None:
        """Run the kernel, or record it into `encoder` (an encoder or a compute pass).

        Give one of `threads`, which round up to whole workgroups, `workgroups`, or `indirect`, a buffer of three
        counts. Buffers are passed by reference; dicts, scalars and arrays are copied now.
        """
        if self._hidden:
            raise self._hiding(self._hidden[0])
        if unnamed:
            hint = f"write {'=..., '.join([*self._named.used, 'threads'])}=..."
            raise invalid(f"calling {self.title}", "bindings by name", hint)
        last, counts = self._last_size
        if threads.__class__ is not int or threads != last or workgroups is not None or indirect is not None:
            counts = self._counts(threads, workgroups, indirect)
            if 0 in counts:
                self._named.check_names({**self._bound, **bindings}, complete=True)
                return
        if self._bound:
            bindings = {**self._bound, **bindings}
        if self._halves and (other := self._for_lengths(bindings)):
            return other._with(bindings)(threads=threads, workgroups=workgroups, indirect=indirect, encoder=encoder)
        size = counts or (indirect if isinstance(indirect, tuple) else (indirect,))
        self._named.dispatch(self, encoder, bindings, size)

    def _counts(self, threads: object, workgroups: object, indirect: object) -> tuple[int, ...]:
        """The workgroups to dispatch, or nothing for an indirect call."""
        doing = f"calling {self.title}"
        sizes = {"threads": threads, "workgroups": workgroups, "indirect": indirect}
        given = [name for name, size in sizes.items() if size is not None]
        if len(given) != 1:
            raise invalid(doing, "one of threads=, workgroups= and indirect=", f"got {' and '.join(given) or 'none'}")
        if indirect is not None:
            if not isinstance(indirect, Buffer) and not (isinstance(indirect, tuple) and len(indirect) == 2):
                raise invalid(doing, "a buffer, or (buffer, offset), for indirect", f"got {brief(indirect)}")
            return ()
        size = sizes[given[0]]
        if isinstance(size, (tuple, list)):
            wanted: tuple[int, ...] = parse(d.EXTENT, size, doing, given[0])
        else:
            wanted = (parse(d.U32, size, doing, given[0]), 1, 1)
        if threads is None:
            return wanted
        if (group := self.workgroup_size) is None:
            hint = "its @workgroup_size cannot be worked out from the source"
            raise invalid(doing, "workgroups= for this shader", hint)
        counts = tuple(-(-count // side) for count, side in zip(wanted, group, strict=True))
        ran = tuple(count * side for count, side in zip(counts, group, strict=True))
        if ran != wanted and 0 not in counts and (line := self._unguarded_line):
            axes = zip("xyz", wanted, ran, strict=True)
            inside = " && ".join(f"id.{axis} < {count}u" for axis, count, more in axes if more != count)
            outside = inside.replace("<", ">=").replace("&&", "||")
            module = about(self.module).tree
            cure = (
                f"put the writes, but no barrier, inside\nif ({inside}) {{ ... }}"
                if has_barrier(module.reached(module.entry_points[about(self).stages[0].entry.name]))
                else f"begin the shader with\nif ({outside}) {{ return; }}"
            )
            if wanted[1:] == (1, 1) and group[1:] != (1, 1):
                cure = f"give threads= a count for each axis, such as {group}, or {cure}"
            hint = (
                f"threads={threads} rounds up to {ran}, and the extra threads would write too, in line {line}. "
                f"With id as the global_invocation_id, {cure}  // or arrayLength(&data)\n"
                "If they do no harm, pass workgroups= in place of threads=."
            )
            raise invalid(doing, f"a multiple of the workgroup size {group}, or a shader with a guard", hint)
        self._last_size = threads if threads.__class__ is int and threads else None, counts
        return counts

    @cached_property
    def _unguarded_line(self) -> int | None:
        module = about(self.module)
        write = None if module.source.own else unguarded_write(module.tree, about(self).stages[0].entry.name)
        return write.span.line if write else None
