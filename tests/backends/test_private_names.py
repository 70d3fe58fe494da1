"""The private parts of wgpu-py and wgpu-native that the hot path relies on. A failure here means: look before
upgrading.
"""

import re

import pytest

from forgeax_lab.spec import enums

from ..support.checks import ROOT


@pytest.fixture
def private(dev):
    from forgeax_lab.backends.native import private

    return private


def test_only_one_module_imports_private_names():
    users = [
        path.name
        for path in (ROOT / "forgeax_lab").rglob("*.py")
        if re.search(r"^from wgpu\S*(\._| import _)", path.read_text(), re.M)
    ]
    assert users == ["private.py"]


@pytest.mark.parametrize(
    ("struct", "fields"),
    [
        ("PassTimestampWrites", "nextInChain querySet beginningOfPassWriteIndex endOfPassWriteIndex"),
        (
            "TextureDescriptor",
            "nextInChain label usage dimension size format mipLevelCount sampleCount viewFormatCount viewFormats",
        ),
        (
            "TextureViewDescriptor",
            "nextInChain label format dimension baseMipLevel mipLevelCount baseArrayLayer arrayLayerCount aspect usage",
        ),
        ("ShaderSourceWGSL", "chain code"),
        ("ShaderModuleDescriptor", "nextInChain label"),
        ("ComputePassDescriptor", "nextInChain label timestampWrites"),
        (
            "RenderPassDescriptor",
            "nextInChain label colorAttachmentCount colorAttachments "
            "depthStencilAttachment occlusionQuerySet timestampWrites",
        ),
        ("RenderPassColorAttachment", "nextInChain view depthSlice resolveTarget loadOp storeOp clearValue"),
        (
            "RenderPassDepthStencilAttachment",
            "nextInChain view depthLoadOp depthStoreOp depthClearValue depthReadOnly "
            "stencilLoadOp stencilStoreOp stencilClearValue stencilReadOnly",
        ),
        (
            "RenderBundleEncoderDescriptor",
            "nextInChain label colorFormatCount colorFormats "
            "depthStencilFormat sampleCount depthReadOnly stencilReadOnly",
        ),
        ("TexelCopyTextureInfo", "texture mipLevel origin aspect"),
        ("TexelCopyBufferInfo", "layout buffer"),
        ("TexelCopyBufferLayout", "offset bytesPerRow rowsPerImage"),
        ("BufferMapCallbackInfo", "nextInChain mode callback userdata1 userdata2"),
        ("QueueWorkDoneCallbackInfo", "nextInChain mode callback userdata1 userdata2"),
    ],
)
def test_structs_that_are_filled_by_position(private, struct, fields):
    assert [name for name, _ in private.ffi.typeof(f"WGPU{struct}").fields] == fields.split()


def test_handles_enums_and_hooks(dev, private):
    assert private.ffi.typeof(private.address(dev.native_device())) is private.ffi.typeof("WGPUDevice")
    assert private.lib.WGPUMapAsyncStatus_Success == private.lib.WGPUQueueWorkDoneStatus_Success == 1
    for name in ("LoadOp", "StoreOp", "TextureAspect", "IndexFormat", "TextureFormat"):
        assert set(getattr(enums, name)) <= private.enum_values(name).keys()
    assert private._helpers._the_instance is not None
    assert all(
        "_release" in vars(kind)
        for kind in (private._api.GPUObjectBase, private._api.GPUDevice, private._api.GPUAdapter)
    )
