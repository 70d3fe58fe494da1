"""forgeax_lab beside its peers, in one run: `python -m tests.benchmarks`."""
