"""Modbus TCP: the link to a PLC or remote I/O, and a simulated PLC."""

import logging

# Its faults become events. Left alone it would also print each one, from the PLC's own thread.
logging.getLogger("pymodbus").addHandler(logging.NullHandler())
