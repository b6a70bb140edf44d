"""The local control channel: one line of JSON each way, over a Unix socket in the state folder.

It is light to import, so that a reset at the keyboard is quick.
"""

import getpass
import json
import os
import socket
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pitwatch.errors import InputError, PitwatchError

SOCKET_NAME = "control.sock"
PROTOCOL_VERSION = 1
TIMEOUT = 10.0

_MAX_ADDRESS = 100  # bytes: the kernel's limit is a little over this


@contextmanager
def socket_address(folder: Path) -> Generator[str]:
    """A name for the socket that fits in an address, however deep the folder lies."""
    if len(os.fsencode(folder / SOCKET_NAME)) <= _MAX_ADDRESS:
        yield str(folder / SOCKET_NAME)
        return
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{handle}/{SOCKET_NAME}"
    finally:
        os.close(handle)


def ask_monitor(site: Path, command: str, timeout: float = TIMEOUT, **arguments: object) -> Any:
    """Have the monitor of a site file, or of a state folder, run a command. Raises what it does."""
    folder = state_folder_of(site)
    request = {"version": PROTOCOL_VERSION, "command": command, "arguments": arguments}
    try:
        with socket.socket(socket.AF_UNIX) as channel, socket_address(folder) as address:
            channel.settimeout(timeout)
            channel.connect(address)
            channel.sendall(json.dumps(request).encode() + b"\n")
            with channel.makefile("rb") as lines:
                answer = json.loads(lines.readline())
    except FileNotFoundError, ConnectionRefusedError:
        raise InputError(
            f"No monitor is running on {site}. Start one with `pitwatch watch`."
        ) from None
    except PermissionError:
        raise InputError(
            f"{folder / SOCKET_NAME} is not yours. Run this as the user that runs the monitor."
        ) from None
    except OSError, ValueError:
        raise PitwatchError(f"The monitor of {site} did not answer. Check its log.") from None
    if "error" in answer:
        raise (InputError if answer["mistake"] else PitwatchError)(answer["error"])
    return answer["result"]


def state_folder_of(site: Path) -> Path:
    if os.path.isdir(site):  # noqa: PTH112 - Path.is_dir raises for a folder that is not yours
        return site
    from pitwatch.monitor.site import load_site

    usual = site.with_suffix(".state")
    try:
        return load_site(site, passwords=False).state or usual
    except InputError:
        # The monitor runs on with its old settings, and a half-made edit must not lock people out.
        if (usual / SOCKET_NAME).exists():
            return usual
        raise


def local_user() -> str:
    try:
        name = os.environ.get("SUDO_USER") or getpass.getuser()
    except KeyError, OSError:  # as in a container
        name = f"user {os.getuid()}"
    return f"{name} at the command line"
