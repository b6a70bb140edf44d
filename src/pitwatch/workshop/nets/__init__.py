"""The network graph, its builders and importers, box decoding, and checkpoints."""
