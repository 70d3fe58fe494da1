"""A canvas that draws as if a page were looking."""

import time


def watch(canvas):
    """Each frame is confirmed at once. Returns the list to which the kernel's messages are added."""
    messages = []

    def send(message, buffers=None):
        messages.append(message)
        if message.get("confirm"):
            canvas._receive({"type": "shown", "index": message["index"]}, [])

    canvas.send = send
    canvas._receive({"type": "views", "page": "test", "visible": True}, [])
    return messages


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never got there"
        time.sleep(0.005)
