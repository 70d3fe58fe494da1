"""A real JupyterLab on this machine, and Chromium to drive it."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack, contextmanager
from functools import cache, partial

import nbformat

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
_WEBGPU = [
    "--enable-unsafe-webgpu",
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
    "--use-webgpu-adapter=swiftshader",
]
_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False, "confirmClosingDocument": False},
}


def chromium():
    return os.environ.get("FORGEAX_LAB_CHROMIUM") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


class Server:
    def __init__(self, address, token, notebooks):
        self.address, self.token, self.notebooks = address, token, notebooks


@contextmanager
def launched(folder, command=(sys.executable, "-m", "forgeax_lab")):
    """Run the launcher in `folder`, with Jupyter's own files kept there too."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    for plugin, values in _SETTINGS.items():
        path = folder / "config/lab/user-settings" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    homes = {"JUPYTER_CONFIG_DIR": "config", "JUPYTER_RUNTIME_DIR": "runtime", "IPYTHONDIR": "ipython"}
    options = [
        "--no-browser",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--expose-app-in-browser",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
    ]
    log = folder / "server.log"
    with log.open("w") as output:
        environment = {**os.environ, **{name: str(folder / home) for name, home in homes.items()}}
        process = subprocess.Popen(
            [*command, *options], cwd=folder, env=environment, stdout=output, stderr=output, stdin=subprocess.DEVNULL
        )
    try:
        deadline = time.monotonic() + 60
        while not (token := re.search(r"token=(\w{20,})", log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield Server(f"http://127.0.0.1:{port}", token[1], folder / "forgeax-notebooks")
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()


@contextmanager
def browsers():
    """Gives a function for a Chromium with WebGPU on the CPU, or for one with no adapter."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, ExitStack() as opened:
        launch = partial(playwright.chromium.launch, executable_path=chromium())
        yield cache(lambda webgpu: opened.enter_context(launch(args=_QUIET + _WEBGPU * webgpu)))


@contextmanager
def browser(webgpu=False):
    with browsers() as instances:
        yield instances(webgpu)


class Network:
    """Stands between a page and its kernel's socket, so that a test can cut the connection."""

    _SCRIPT = """
    window.network = { down: false, sockets: [] }
    window.WebSocket = class extends WebSocket {
      constructor (url, ...rest) {
        super(url, ...rest)
        if (!url.includes('/api/kernels/')) return
        network.sockets.push(this)
        this.addEventListener('message', event => network.down && event.stopImmediatePropagation())
        this.send = data => network.down || WebSocket.prototype.send.call(this, data)
      }
    }"""

    def __call__(self, page):
        self._page = page
        page.add_init_script(self._SCRIPT)

    def drop(self, seconds):
        """Lose every message for so long. Then the socket closes, and JupyterLab connects again."""
        self._page.evaluate("network.down = true")
        self._page.wait_for_timeout(1000 * seconds)
        self._page.evaluate("""() => network.sockets.splice(0).forEach(socket => {
            const closed = socket.onclose
            socket.onclose = () => { network.down = false; closed?.({ code: 1006 }) }
            socket.close()
        })""")
        self._page.wait_for_function("!network.down && network.sockets.some(socket => socket.readyState === 1)")


class Notebook:
    """One notebook in one tab. With `cells` it is made first; without, it is whatever the launcher opens.

    `prepare(page)` is called before the page loads. `app` is "lab", or "notebook" for Notebook 7.
    Given a `tab` in which JupyterLab is running with no notebook, it opens there, in a fraction of the time.
    """

    def __init__(self, instance, server, cells=None, viewport=(1280, 1000), prepare=None, app="lab", tab=None):
        self.server, path = server, "/"
        if cells is not None:
            self.path = server.notebooks / f"test-{time.monotonic_ns()}.ipynb"
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
            nbformat.write(
                nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel), self.path
            )
            path = f"/lab/workspaces/{self.path.stem}/tree/{self.path.name}"
            path = path if app == "lab" else f"/notebooks/{self.path.name}"
        self.page = tab or instance.new_page(viewport=dict(zip(("width", "height"), viewport, strict=True)))
        self.page.set_default_timeout(90_000)
        if prepare is not None:
            prepare(self.page)
        if tab is None:
            self.page.goto(f"{server.address}{path}?token={server.token}")
        else:
            self.command("docmanager:open", path=self.path.name)
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")
        self.page.evaluate("jupyterapp.shell.collapseLeft?.()")

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, arguments]
        )

    def run_all(self):
        self.command("notebook:run-all-cells")
        errors = self.page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()
        assert not errors, errors

    def execute(self, code):
        """Run code in the kernel as a cell would, and fail with its error."""
        reply = self.page.evaluate(
            """async code => (await jupyterapp.shell.currentWidget.sessionContext.session.kernel
                .requestExecute({code}).done).content""",
            textwrap.dedent(code),
        )
        assert reply["status"] == "ok", "\n".join(reply.get("traceback", ()))

    def run(self, index):
        self.page.evaluate("index => { jupyterapp.shell.currentWidget.content.activeCellIndex = index }", index)
        self.command("notebook:run-cell")

    def evaluate(self, expression):
        """The value of a Python expression in the kernel, through JSON."""
        reply = self.page.evaluate(
            """async expression => (await jupyterapp.shell.currentWidget.sessionContext.session.kernel
                .requestExecute({code: '', silent: true, user_expressions: {value: expression}}).done).content""",
            f"__import__('json').dumps({expression}).encode().hex()",
        )["user_expressions"]["value"]
        assert reply["status"] == "ok", reply
        return json.loads(bytes.fromhex(reply["data"]["text/plain"].strip("'")))

    @property
    def canvas(self):
        found = self.page.locator(".fx-canvas").last
        found.scroll_into_view_if_needed()
        return found

    def pixels(self):
        """What the page's canvas shows."""
        import base64
        import io

        import numpy as np
        from PIL import Image

        data = self.canvas.evaluate("canvas => canvas.toDataURL()").split(",")[1]
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")).astype(int)

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "the page never got there"
            self.page.wait_for_timeout(50)

    def slide(self, share, index=0):
        track = self.page.locator(".widget-slider .noUi-base").nth(index)
        track.scroll_into_view_if_needed()
        box = track.bounding_box()
        self.page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)

    def _end_kernel(self):
        self.page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.shutdown() }")

    def leave(self):
        """Close the notebook, and give the tab for another."""
        self._end_kernel()
        self.page.evaluate("jupyterapp.shell.currentWidget.dispose()")
        self.page.wait_for_selector(".jp-Notebook", state="detached")
        self.page.mouse.move(0, 0)
        return self.page

    def close(self):
        self._end_kernel()
        self.page.close()
