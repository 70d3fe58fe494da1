"""Our canvas beside plain rendercanvas, in one JupyterLab in one Chromium: python -m tests.benchmarks.canvas"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from ..support import jupyter

# The corner of each scene shows the slider's value as red.
SCENES = {
    "triangle": ("0.8", "vec4(in.at.xy / 1000.0, 0.5 + 0.5 * in.p.x, 1.0)"),
    "full of detail": (
        "3.0",
        "vec4(select(fract(in.p.xyx * vec3(9.0, 7.0, 5.0) + in.p.y * in.p.x * 9.0), "
        "vec3(now.y, 0, 0), all(in.at.xy < vec2(64.0))), 1.0)",
    ),
}
SHARED = '''
import time, ipywidgets, numpy as np, forgeax_lab as fx
code = """
@group(0) @binding(0) var<uniform> now: vec2f;
struct Out {{ @builtin(position) at: vec4f, @location(0) p: vec2f }}
@vertex fn v(@builtin(vertex_index) i: u32) -> Out {{
    let a = f32(i) * 2.0944;
    return Out(vec4({0} * cos(a + now.x), {0} * sin(a + now.x), 0.0, 1.0), vec2(cos(a), sin(a)));
}}
@fragment fn f(in: Out) -> @location(0) vec4f {{ return {1}; }}"""
slider, moving, size = ipywidgets.FloatSlider(0, max=1), True, {2}
'''
OURS = """
dev = fx.device()
canvas, shape = fx.Canvas(dev, size=size), dev.pipeline(code)
@canvas.draw
def _(frame):
    with frame.render_pass(clear=(slider.value, 0, 0, 1)) as rp:
        shape.draw(rp, vertices=3, now=(frame.time if moving else 0, slider.value))
def move(yes):
    globals()["moving"] = yes
    canvas.play()
ipywidgets.VBox([slider, canvas])
"""
CONTROLS = (
    OURS.replace("(frame.time if moving else 0, slider.value)", "(frame.time if moving else 0, look.value)")
    .replace("clear=(slider.value", "clear=(look.value")
    .replace(
        "ipywidgets.VBox([slider, canvas])",
        """
look = canvas.controls(fx.reflect("@group(0) @binding(0) var<uniform> red: f32;").bindings["red"], red=0.0)
canvas""",
    )
)
PEER = """
device = fx.request_adapter().request_device().native_device().adapter.request_device_sync()
from rendercanvas.anywidget import RenderCanvas
canvas, start = RenderCanvas(size=size, update_mode="continuous", max_fps=60), time.time()
context, module = canvas.get_context("wgpu"), device.create_shader_module(code=code)
context.configure(device=device, format="rgba8unorm")
shape = device.create_render_pipeline(
    layout="auto", vertex={"module": module}, fragment={"module": module, "targets": [{"format": "rgba8unorm"}]})
now = device.create_buffer(size=8, usage="UNIFORM|COPY_DST")
group = device.create_bind_group(layout=shape.get_bind_group_layout(0), entries=[{"binding": 0, "resource": now}])
def draw():
    device.queue.write_buffer(now, 0, np.array([time.time() - start if moving else 0, slider.value], "f4"))
    encoder, view = device.create_command_encoder(), context.get_current_texture().create_view()
    rp = encoder.begin_render_pass(color_attachments=[
        {"view": view, "load_op": "clear", "store_op": "store", "clear_value": (slider.value, 0, 0, 1)}])
    rp.set_pipeline(shape); rp.set_bind_group(0, group); rp.draw(3); rp.end()
    device.queue.submit([encoder.finish()])
canvas.request_draw(draw)
slider.observe(lambda _: canvas.request_draw(), "value")
def move(yes):
    globals()["moving"] = yes
    canvas.set_update_mode("continuous" if yes else "ondemand", max_fps=60)
    canvas.request_draw()
ipywidgets.VBox([slider, canvas])
"""
WATCH = """() => {
    const view = document.querySelector('.renderview-view'), probe = new OffscreenCanvas(1, 1).getContext('2d')
    const tick = () => new Promise(requestAnimationFrame)
    let fresh = false
    for (const name of ['load', 'fx-frame']) view.addEventListener(name, () => { fresh = true })
    const shown = async () => { do { await tick() } while (!fresh); fresh = false }
    window.rate = async seconds => {
        await shown()
        const start = performance.now()
        let count = 0
        for (; performance.now() < start + 1000 * seconds; count++) await shown()
        return 1000 * count / (performance.now() - start)
    }
    window.delays = async count => {
        const taken = [], slider = document.querySelector('.widget-slider .noUi-target').noUiSlider
        for (let n = 1; n <= count; n++) {
            await new Promise(resolve => setTimeout(resolve, 100 + 37 * n % 50))
            const start = performance.now()
            let end
            slider.set(n % 2)
            do {
                await shown()
                end = performance.now()
                probe.drawImage(view, 4, 4, 1, 1, 0, 0, 1, 1)
            } while ((probe.getImageData(0, 0, 1, 1).data[0] > 128) != n % 2)
            taken.push(end - start)
        }
        return taken
    }
}"""


def visit(instance, server, code, size, found, seconds):
    notebook = jupyter.Notebook(instance, server, [code], viewport=(size[0] + 260, size[1] + 260))
    notebook.command("notebook:hide-all-cell-code")
    notebook.run_all()
    notebook.page.locator(".renderview-view").scroll_into_view_if_needed()
    notebook.page.wait_for_timeout(2000)
    notebook.page.evaluate(WATCH)
    found["frames a second"].append(notebook.page.evaluate("seconds => rate(seconds)", seconds))
    found["slider to pixel, animating (ms)"] += notebook.page.evaluate("delays(10)")
    notebook.evaluate("move(False)")
    found["slider to pixel, at rest (ms)"] += notebook.page.evaluate("delays(16)")
    assert (
        notebook.page.evaluate("(v => v.naturalWidth ?? v.width)(document.querySelector('.renderview-view'))")
        == size[0]
    )
    notebook.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scene", choices=SCENES, action="append")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    print(f"{'':62}{'canvas.controls':>16}{'a plain slider':>16}{'peer':>8}")
    with (
        tempfile.TemporaryDirectory() as folder,
        jupyter.launched(Path(folder)) as server,
        jupyter.browser() as instance,
    ):
        for scene in options.scene or SCENES:
            for size in ((640, 480), (1920, 1080)):
                sides = [defaultdict(list) for _ in range(3)]
                for _ in range(options.rounds):
                    for code, found in zip((CONTROLS, OURS, PEER), sides, strict=True):
                        visit(
                            instance, server, SHARED.format(*SCENES[scene], size) + code, size, found, options.seconds
                        )
                for name in sides[0]:
                    *ours, peer = (np.median(found[name]) for found in sides)
                    figures = "".join(f"{one:8.1f}{peer / one if 'ms' in name else one / peer:7.2f}x" for one in ours)
                    print(f"{f'{scene}, {size[0]} x {size[1]}: {name}':62}{figures}{peer:8.1f}", flush=True)


if __name__ == "__main__":
    main()
