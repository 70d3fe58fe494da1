"""A canvas in the notebook: frames are rendered in the kernel and streamed to the page."""
