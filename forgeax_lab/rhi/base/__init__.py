"""What every handle stands on: a device's shared state, locks, waiting, and the checking of arguments."""
