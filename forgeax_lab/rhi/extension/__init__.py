"""All that a feature may use of the RHI beyond its public classes. docs/architecture.md is the guide."""

from collections.abc import Callable
from operator import attrgetter

from ... import rhi
from ...backends.base import Bytes

# The device's runtime, and hearing of its work.
from ..base import locks
from ..base.batch import next_size, thread_submits
from ..base.core import open_runtimes
from ..base.observer import Encode, Observer
from ..base.runtime import Runtime, abandoned
from ..pipelines.faults import NOBODY, PACKAGE, owned_by, warn_user

# isort: split
# Checking a caller's arguments as the RHI does.
from ..base.arguments import Rules, parse, takes
from ..base.handle import own
from ..pipelines.stage import choose_entry
from ..resources.buffer import out_of_bounds, padded, upload_bytes, usable
from ..resources.compatibility import possible_usage
from ..resources.copies import check_linear, row_bytes
from ..resources.instances import affine, check_instances, inverses_of

# isort: split
# Descriptions, and the types in them.
from ..commands.drawing import Drawer
from ..commands.recorder import Pass, Recorder
from ..commands.recording import Recording, handles_in
from ..pipelines.bind_group import BufferRange
from ..pipelines.render_pipeline import Targets
from ..pipelines.stage import Stage
from ..resources.instances import Instances
from ..resources.texture import Extent, full_mip_count
from .descriptions import about

# isort: split
# Work of a feature's own: pipelines with checks or bindings by name, sequences, and internal resources.
from ..commands.named import NamedBindings, is_reference
from ..commands.readback import PIECE_BYTES, Staging
from ..pipelines.checks import Checks
from ..pipelines.pipeline import Options
from ..pipelines.shader import RAY_QUERY
from ..resources.blit import blit, drawn_copy, layer_view
from .sequences import Replayable, Script, after_pass, after_submit, lower_again, substituted

# isort: split
# Putting a device together.
from ..device.device import Classes, Opened
from ..device.manifest import rehearsal_device
from ..device.selection import find_adapter
from ..resources.acceleration import Geometry, RayProvider

runtime: Callable[[rhi.Handle | rhi.Device], Runtime] = attrgetter("_core")
serial_of: Callable[[rhi.Handle], int] = attrgetter("_serial")  # the same for a handle and its aliases

# Methods that would only be in a user's way, as functions. Each has its text where it is defined.
need_ray_query, renew = rhi.Device._need_ray_query, rhi.Session._renew
check_live, check_built, unlist = rhi.Resource._check_live, rhi.Tlas._check_built, rhi.Resource._unlist
declare, write, read, read_rows = rhi.Buffer._declare, rhi.Buffer._write, rhi.Buffer._read, rhi.Buffer._read_rows
check_readable = rhi.Buffer._check_readable
unrestricted, bindable = rhi.Buffer._internal, rhi.Texture._bindable
compiled, note_queries = rhi.Pipeline._finish, rhi.QuerySet._record_write
check_open, upload, discard = rhi.CommandEncoder._check_open, rhi.CommandEncoder._upload, rhi.CommandEncoder._discard
dispatch_any = rhi.ComputePassEncoder._dispatch_any


def unwind(recorder: Recorder) -> None:
    """Close its open debug groups and its occlusion query."""
    recorder._unwind()


def overwrite(buffer: rhi.Buffer, data: Bytes) -> None:
    """Write to the start of a feature's own buffer, with no check, and unseen by observers."""
    buffer._core.flush("writing to a buffer")
    buffer._core.backend.write_buffer(buffer._id, 0, data)


def has_ended(recorder: Pass) -> bool:
    return recorder._encoder is None
