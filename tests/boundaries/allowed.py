"""The underscore names that may cross from one top-level package to another."""

from typing import NamedTuple


class Allowed(NamedTuple):
    name: str  # a pattern, as for file names
    user: str  # the package that uses another's name, as a pattern too
    reason: str


ALLOWED = (
    Allowed("_raw", "backends", "a backend finds its own object on a handle, and a call would slow each command"),
    Allowed("_id", "backends", "the same, for the C pointer"),
    Allowed("_bytes_for", "lab", "a hook of the RHI that the short form overrides"),
    Allowed("_for_targets", "lab", "a hook of the RHI that the short form overrides"),
    Allowed("_current", "display", "the hook of wgsl's LiveValue, which a user of Controls need not see"),
    Allowed("_cache", "mesh", "trimesh's, which alone tells whether a mesh has normals of its own"),
    Allowed("_repr_*_", "*", "IPython chose these names"),
)
