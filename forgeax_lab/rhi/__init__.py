"""Handles, lifetimes, encoders and the queue: all validation, once, for every backend."""

from .base.handle import Handle, Resource
from .base.promise import Fence, Promise
from .commands.bundle import RenderBundle, RenderBundleEncoder
from .commands.compute_pass import ComputePassEncoder
from .commands.encoder import CommandBuffer, CommandEncoder
from .commands.queue import Queue
from .commands.render_pass import RenderPassEncoder
from .device.adapter import Adapter
from .device.device import Device
from .device.memory import Memory
from .device.session import Session
from .pipelines.bind_group import BindGroup
from .pipelines.layout import BindGroupLayout, PipelineLayout
from .pipelines.library import Inspection, PipelineLibrary, Prepared
from .pipelines.pipeline import ComputePipeline, Pipeline
from .pipelines.render_pipeline import RenderPipeline
from .pipelines.shader import ShaderModule
from .resources.acceleration import Blas, Tlas
from .resources.buffer import Buffer
from .resources.imports import ExternalTexture
from .resources.instances import Instance
from .resources.query import QuerySet
from .resources.texture import Sampler, Texture, TextureView
