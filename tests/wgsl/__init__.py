"""The front end, its passes, and the checks."""
