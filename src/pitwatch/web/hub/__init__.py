"""Every box on a site's MQTT broker, in one read-only page."""
