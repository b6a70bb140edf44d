"""The permit, as a pure state machine: time and observations in, outputs and events out."""
