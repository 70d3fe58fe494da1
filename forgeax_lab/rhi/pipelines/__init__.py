"""Shaders, layouts, bind groups and pipelines, with the checks that run on the device."""
