"""Making models. All of PyTorch is in this package; the edge install never imports it."""
