"""Reductions, scans, sorts and histograms on the device, for buffers, reprs, the tree builder and splats."""
