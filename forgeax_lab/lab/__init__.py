"""The short form: arrays in, bindings by name, pictures out."""
