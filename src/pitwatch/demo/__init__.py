"""The whole monitor at work on a drawn roadway. Only the picture is scripted."""

from pitwatch.demo.run import run_demo

__all__ = ["run_demo"]
