"""Detections, or alarms, against labels."""
