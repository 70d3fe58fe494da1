"""A mark in a PNG, by which a style sheet can find the output that shows it."""

import zlib
from base64 import b64encode

_HEADER_BYTES = 33  # of every PNG; a multiple of 3, so what follows always has the same base64


class Mark:
    """`selector` is the CSS for an image that has it."""

    def __init__(self, keyword: str, text: str) -> None:
        body = f"tEXt{keyword}\0{text}".encode()
        self._chunk = (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)
        self.selector = f'img[src*="{b64encode(self._chunk[: len(self._chunk) // 3 * 3]).decode()}"]'

    def on(self, png: bytes) -> str:
        """The marked file in base64, as an output holds it."""
        return b64encode(png[:_HEADER_BYTES] + self._chunk + png[_HEADER_BYTES:]).decode()
