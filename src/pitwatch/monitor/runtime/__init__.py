"""Threads, scheduling and reload: the only place where the parts of the monitor meet."""
