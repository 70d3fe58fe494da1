"""Sharing the device with other libraries, and bringing video in."""
