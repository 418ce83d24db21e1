"""The `transformer` and `last-layer` methods. Only `scorer` can be imported without importing torch."""
