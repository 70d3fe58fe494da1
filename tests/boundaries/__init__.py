"""What the packages may know of each other: `python -m tests.boundaries`."""
