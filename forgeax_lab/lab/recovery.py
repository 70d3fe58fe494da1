"""Find out whether a new device can work, while a lost one's shader still runs."""

from ..rhi import Device
from ..rhi.extension import Runtime, runtime
from ..wgsl.link import packaged

_RESTART = (
    "an earlier shader that never ends holds the driver's threads, and nothing can stop it. Restart Python "
    "(in Jupyter: Kernel, Restart Kernel). With checks on, such a loop is a ShaderFault instead"
)


def check_can_work(device: Device) -> None:
    """Run a dispatch and a draw of nothing. If they do not end, the device is lost too."""
    module = device.create_shader_module(code=packaged(__package__, "recovery"), label="recovery (internal)")
    compute = device.create_compute_pipeline(layout="auto", compute={"module": module})
    fragment = {"module": module, "targets": [{"format": "r8unorm"}]}
    render = device.create_render_pipeline(layout="auto", vertex={"module": module}, fragment=fragment)
    view = device.create_texture(size=(1, 1), format="r8unorm", usage="RENDER_ATTACHMENT").create_view()
    encoder = device.create_command_encoder()
    with encoder.begin_compute_pass() as work:
        work.set_pipeline(compute)
        work.dispatch_workgroups(64)
    with encoder.begin_render_pass(color_attachments=[{"view": view, "load_op": "clear", "store_op": "store"}]) as draw:
        draw.set_pipeline(render)
        draw.draw(3)
    device.queue.submit([encoder.finish()])
    try:
        device.queue.on_submitted_work_done().sync_wait(Runtime.STUCK_SECONDS)
    except TimeoutError:
        runtime(device).lose("unknown", _RESTART)
        runtime(device).check("opening a new device")
