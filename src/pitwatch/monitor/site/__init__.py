"""The site file: cameras, their zones, and the machines that those stop."""

from pitwatch.monitor.site.loading import is_site_file, load_site, parse_site, site_for_source
from pitwatch.monitor.site.schema import Camera, Site
from pitwatch.monitor.site.zones import AnyZone

__all__ = [
    "AnyZone",
    "Camera",
    "Site",
    "is_site_file",
    "load_site",
    "parse_site",
    "site_for_source",
]
