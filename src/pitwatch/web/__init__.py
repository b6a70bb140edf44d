"""The control room: a page and an HTTP API for one box, or for every box on a broker.

`host`, `desk` and `alarms` run in the monitor. All that speaks HTTP runs in a process of its own,
so that no request can hold the interpreter while a frame waits to be judged.
"""

from pitwatch.web.host import serve

__all__ = ["serve"]
