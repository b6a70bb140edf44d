"""The HTTP API. Names travel in queries and bodies, and never in paths."""
