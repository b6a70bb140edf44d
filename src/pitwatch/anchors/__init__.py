"""Anchor boxes fitted to a set's labels, as in CM-YOLOv8, section 3.1."""

from pitwatch.anchors.file import Anchors, read_anchors, write_anchors
from pitwatch.anchors.fitting import fit_anchors

__all__ = ["Anchors", "fit_anchors", "read_anchors", "write_anchors"]
