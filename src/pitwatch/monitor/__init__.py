"""Watching cameras: rules, camera health, the interlock, and what they record."""
