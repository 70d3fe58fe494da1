"""Lavapipe, the Vulkan driver that runs on a CPU: finding out whether it is needed, and installing it."""
