"""Building a set: picking frames to label, checking the labels, and writing a split."""
