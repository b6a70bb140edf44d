"""Makes the built-in model. See docs/builtin.md."""
