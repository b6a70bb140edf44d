"""The page's listening socket."""

import errno
import os
import socket
import ssl

from pitwatch.errors import InputError
from pitwatch.monitor.site.web import DEFAULT_PORT, Web

SPARE_PORTS = 20


def listen(web: Web, default_port: int = DEFAULT_PORT) -> socket.socket:
    """A local page with no port named takes the first free one: monitors may share a box."""
    _check_certificate(web)
    first = web.port or default_port
    ports = range(first, first + (SPARE_PORTS if web.is_local and not web.port else 1))
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    for port in ports:
        try:
            listener = socket.create_server((web.host, port), family=family)
        except OSError as error:
            number = error.errno or 0
            if number != errno.EADDRINUSE:
                break
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
            return listener
    problem = os.strerror(number) if number > 0 else "unknown host"
    raise InputError(
        f"The page cannot listen on {web.host}, port {first}: {problem}. "
        "Give it an address of this computer and a free port."
    )


def _check_certificate(web: Web) -> None:
    if not web.cert_file:
        return
    try:
        # An empty password, or OpenSSL would ask for one at the terminal.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(web.cert_file, web.key_file, "")
    except OSError as error:
        problem = "not a pair" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(
            f"The page cannot use {web.cert_file} and {web.key_file or 'its key'}: {problem}. "
            "Give a PEM certificate and its key, with no passphrase."
        ) from None
