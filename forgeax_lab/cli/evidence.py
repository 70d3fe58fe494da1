"""The commands that write evidence. Each exits with 0 only if its report says yes."""

import argparse

from ..evidence import clustered, conformance, counters
from ..lab import sessions
from ..timing.observer import observer_cost


def run_conformance(options: argparse.Namespace) -> int:
    wish = options.platform if options.adapter is None else options.adapter
    adapter = sessions.request_adapter(backend=options.backend, adapter=wish)
    report = conformance.run(adapter.request_device(required_features=sorted(adapter.features)))
    report.save(options.output)
    print(f"{report!r}\nWrote {options.output}")
    if options.platform and report and not report.qualifies(options.platform):
        print(f"This is a report of {report.platform}, so it does not qualify {options.platform}.")
    return int(not report.qualifies(options.platform or report.platform))


def run_matrix(options: argparse.Namespace) -> int:
    if options.check:
        print(repr(verdict := clustered.validate(clustered.load_matrix(options.check))))
        return int(not verdict)
    device = sessions.device(options.backend, adapter=options.adapter)
    matrix, falsified = clustered.run_matrix(device, commit=options.commit), clustered.falsifier(device)
    matrix.save(options.output)
    print(f"{matrix!r}\nThe falsifier, which must be incomplete: {falsified!r}\nWrote {options.output}")
    return int(not clustered.validate(matrix) or falsified.profile.complete)


def run_counters(options: argparse.Namespace) -> int:
    device = sessions.device(options.backend, adapter=options.adapter)
    print(repr(diagnosis := counters.diagnose_counters(device)))
    if diagnosis and not device.caps.software:
        print(repr(observer_cost(device, clustered.Scene(device).frame)))
    return int(not diagnosis)
