"""Frames and packets, from files and cameras."""
