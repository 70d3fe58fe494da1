"""Attachments and videos."""

from ...interop.attachments import Attachment
from ...interop.video import Video
from ..document import Document, Note
from .base import describe, describer


@describer.register
def _(attachment: Attachment) -> Document:
    return Document("Attachment", "", f"{attachment.library}: {attachment.mode}", [Note(attachment.reason)])


@describer.register
def _(video: Video) -> Document:
    blocks = describe(video.texture).blocks[:1] if video.texture else []
    return Document("Video", "", f"frame {video.index} at {video.time:.3f} s, by the {video.path} path", blocks)
