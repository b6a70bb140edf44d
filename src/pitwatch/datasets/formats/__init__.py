"""A reader for each way of storing labels, and what the readers share."""
