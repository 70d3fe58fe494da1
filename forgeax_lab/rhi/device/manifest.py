"""The pipeline library as a file: shaders, and pipelines that name them by identity."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...backends.null import NullAdapter, NullBackend
from ...spec import descriptors as d
from ...spec.descriptors import REQUIRED, Many, Schema
from ...spec.errors import RhiError, brief, invalid, refused
from ...spec.storage import load_json, save_text
from ...wgsl.link import Source
from ..base.arguments import parse
from ..base.core import Core
from ..base.identity import Frozen
from ..pipelines.checks import Checks
from ..pipelines.library import Compiled, Recipe
from ..pipelines.pipeline import ComputePipeline, Options
from ..pipelines.render_pipeline import RenderPipeline
from .adapter import Adapter
from .device import Device, Opened

FORMAT, VERSION = "forgeax-lab-pipelines", 1
PREPARING = "preparing pipelines"
_STAGES = ("compute", "vertex", "fragment")
# Parsed JSON takes about this many times the room of its text.
_EXPANSION = 8
_LIMITS = Schema(max_bytes=(d.U64, 512 << 20), max_temporary_bytes=(d.U64, 4 << 30), max_entries=(d.U64, 65536))
_SHADER = Schema(identity=(d.TEXT, REQUIRED), code=(d.TEXT, REQUIRED))
_KINDS = ("compute_pipeline", "render_pipeline")
_PIPELINE = Schema(identity=(d.TEXT, REQUIRED), kind=(_KINDS, REQUIRED), descriptor=(d.ANY, REQUIRED))
_ENTRIES = Schema(shaders=(Many(_SHADER), REQUIRED), pipelines=(Many(_PIPELINE), REQUIRED))
_GROUPS = Schema(bind_group_layouts=(Many(d.ANY), REQUIRED), immediate_size=(d.U32, 0))


def _within(value: int, limits: Mapping[str, int], name: str, doing: str) -> None:
    if value > limits[name]:
        raise RhiError("limit-exceeded", doing, f"at most {limits[name]} for {name}", f"it needs {value}", limit=name)


def export(live: list[Compiled], path: str | os.PathLike[str] | None, given_limits: Mapping[str, int] | None) -> str:
    doing = "exporting pipelines"
    limits = parse(_LIMITS, {} if given_limits is None else given_limits, doing, "limits")
    live = [compiled for compiled in live if compiled.is_exported]
    if pending := sum(not compiled.future.done for compiled in live):
        hint = f"{pending} still pending; wait for them, and export again"
        raise refused(doing, "every compilation to have ended", hint)
    recipes = {replace(compiled.recipe, passes=()) for compiled in live if compiled.recipe.kind != "shader_module"}
    codes = {dict(compiled.recipe.content)["code"] for compiled in live if compiled.recipe.kind == "shader_module"}
    _within(len(codes) + len(recipes), limits, "max_entries", doing)
    _within(sum(map(len, codes)), limits, "max_bytes", doing)
    _within(sum(map(len, codes)) * _EXPANSION, limits, "max_temporary_bytes", doing)
    identities = {code: Recipe("shader_module", Frozen([("code", code)])).identity for code in codes}
    pipelines = []
    for recipe in sorted(recipes, key=lambda recipe: recipe.identity):
        descriptor = recipe.descriptor
        for stage in descriptor.keys() & _STAGES:
            descriptor[stage]["module"] = identities[descriptor[stage]["module"]["code"]]
        pipelines.append({"identity": recipe.identity, "kind": recipe.kind, "descriptor": descriptor})
    shaders = [{"identity": identities[code], "code": code} for code in sorted(codes, key=identities.__getitem__)]
    text = json.dumps({"format": FORMAT, "version": VERSION, "shaders": shaders, "pipelines": pipelines}, indent=1)
    _within(len(text) + 1, limits, "max_bytes", doing)
    _within(len(text) * _EXPANSION, limits, "max_temporary_bytes", doing)
    if path is not None:
        save_text(path, text)
    return text


def read(manifest: object, given_limits: Mapping[str, int] | None) -> Mapping[str, Any]:
    limits = parse(_LIMITS, {} if given_limits is None else given_limits, PREPARING, "input_limits")
    if isinstance(manifest, os.PathLike) or (isinstance(manifest, str) and not manifest.lstrip().startswith("{")):
        manifest = Path(manifest)
    most = min(limits["max_bytes"], limits["max_temporary_bytes"] // _EXPANSION)
    document = load_json(manifest, FORMAT, VERSION, ("shaders", "pipelines"), most)
    _within(sum(len(items) for items in document.values() if isinstance(items, list)), limits, "max_entries", PREPARING)
    entries: Mapping[str, Any] = parse(_ENTRIES, document, PREPARING)
    if sum(len(shader["code"]) for shader in entries["shaders"]) > most:
        raise RhiError("limit-exceeded", PREPARING, f"at most {most} bytes", "its shaders alone have more")
    return entries


def rehearsal_device(device: Device) -> Device:
    """A null device like `device`: creating everything there runs every check, and compiles nothing."""
    adapter = Adapter(NullAdapter(device.caps.ray_query), Device)
    return Device(Opened(adapter, Core(NullBackend(), device.features, device.limits, device.limits), "rehearsal"))


def build(device: Device, entries: Mapping[str, Any]) -> list[Compiled]:
    """Create each entry. An error says which one it is about."""
    modules: dict[str, Any] = {}
    made: list[Compiled] = []
    for section in ("shaders", "pipelines"):
        for index, entry in enumerate(entries[section]):
            try:
                if section == "shaders":
                    modules[entry["identity"]] = device.create_shader_module(code=Source(entry["code"], stored=True))
                    made.append(modules[entry["identity"]]._compiled)
                else:
                    made.extend(_pipeline(device, entry, modules))
                if made[-1].recipe.identity != entry["identity"]:
                    raise invalid("checking it", "content that matches its identity", "it was changed; export it again")
            except RhiError as error:
                error.doing = f"{PREPARING}, {section}[{index}]: {error.doing}"
                raise
    return made


def _pipeline(device: Device, entry: Mapping[str, Any], modules: Mapping[str, Any]) -> list[Compiled]:
    """For the long form, and for the short form too if the device's checks make that another."""
    doing, descriptor = "reading it", entry["descriptor"]
    if not isinstance(descriptor, dict) or not all(isinstance(key, str) for key in descriptor):
        raise invalid(doing, "an object for descriptor", f"got {brief(descriptor)}")
    layout = parse(_GROUPS, descriptor.get("layout"), doing, "layout")
    layouts = [device.create_bind_group_layout(entries=group) for group in layout["bind_group_layouts"]]
    descriptor = {**descriptor, "layout": device.create_pipeline_layout(**{**layout, "bind_group_layouts": layouts})}
    for stage in descriptor.keys() & _STAGES:
        identity = descriptor[stage].get("module") if isinstance(descriptor[stage], dict) else None
        if not isinstance(identity, str) or identity not in modules:
            expected = f"one of the manifest's shaders for {stage}.module"
            raise invalid(doing, expected, f"got the unknown {brief(identity)}")
        descriptor[stage] = {**descriptor[stage], "module": modules[identity]}
    kind = ComputePipeline if entry["kind"] == "compute_pipeline" else RenderPipeline
    forms = dict.fromkeys((Checks(), Checks(device.checks)))
    return list({kind(device, descriptor, Options(checks))._finish()._compiled: None for checks in forms})
