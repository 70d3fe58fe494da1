"""Memory layout as numpy sees it: converting, packing and matching host data."""
