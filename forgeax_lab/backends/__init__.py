"""Backends create objects, move bytes and run a command list. They trust their caller: all checks are in `rhi`."""
