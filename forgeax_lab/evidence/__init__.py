"""Programs that show what a device does: conformance cases, clustered lights, and counter diagnosis."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["clustered", "conformance"])
