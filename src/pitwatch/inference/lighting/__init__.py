"""Enhancing a badly lit picture, and choosing how for each camera: CAP-YOLO's AEPSM."""
