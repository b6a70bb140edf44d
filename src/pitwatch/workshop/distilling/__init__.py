"""Making a network faster a little at a time, while it learns to answer as it did before."""
