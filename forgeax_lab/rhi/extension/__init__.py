"""X"""

from ..base import core, locks
from ..base.arguments import Rules, parse, takes
from ..base.core import STUCK_SECONDS, Core, abandoned, open_cores
from ..base.handle import own
from ..base.locks import Reservation
from ..commands.drawing import Drawer
from ..commands.named import NamedBindings, is_reference
from ..commands.queue import thread_submits
from ..commands.readback import PIECE_BYTES, Staging
from ..commands.recorder import Pass, Recorder
from ..commands.recording import Recording, Transaction, handles_in
from ..device.manifest import rehearsal_device
from ..device.selection import find_adapter
from ..pipelines.bind_group import BufferRange
from ..pipelines.checks import Checks
from ..pipelines.faults import NOBODY, PACKAGE, owned_by, warn_user
from ..pipelines.render_pipeline import Targets
from ..pipelines.shader import RAY_QUERY
from ..pipelines.stage import Stage, choose_entry
from ..resources import compatibility, copies
from ..resources.acceleration import Geometry, RayProvider
from ..resources.blit import blit, drawn_copy, layer_view
from ..resources.buffer import out_of_bounds, padded, upload_bytes, usable
from ..resources.copies import row_bytes
from ..resources.instances import Instances, affine, check_instances, inverses_of
from ..resources.texture import Extent, full_mip_count
