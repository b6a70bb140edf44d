"""Labelled images: reading them as people have them, joining, checking and splitting them."""

from pitwatch.datasets.dataset import Dataset
from pitwatch.datasets.leaks import warn_if_split_leaks
from pitwatch.datasets.loading import load_dataset
from pitwatch.datasets.samples import Sample, Samples

__all__ = ["Dataset", "Sample", "Samples", "load_dataset", "warn_if_split_leaks"]
