"""A TCP relay on loopback that stands for a network cable, and can be cut or made slow."""

import queue
import socket
import threading
import time
from contextlib import suppress

HANDSHAKE = 0.5  # seconds at the start of each connection that are never slowed


class Cable:
    def __init__(self, far_port):
        self._far = ("127.0.0.1", far_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._is_cut, self._slow_since, self._stretch = False, 0.0, 1.0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut(self):
        """Bytes vanish, and neither end is told."""
        self._is_cut = True

    def slow(self, stretch):
        """What comes back from the far end in one second takes `stretch` seconds to deliver."""
        self._slow_since, self._stretch = time.monotonic(), stretch

    def mend(self):
        self._is_cut, self._stretch = False, 1.0

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._join, args=[near], daemon=True).start()

    def _join(self, near):
        with suppress(OSError), near, socket.create_connection(self._far) as far:
            waiting = queue.SimpleQueue()
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._take, args=[far, waiting], daemon=True).start()
            threading.Thread(target=self._deliver, args=[waiting, near], daemon=True).start()
            try:
                while data := near.recv(65536):
                    if not self._is_cut:
                        far.sendall(data)
            finally:
                far.shutdown(socket.SHUT_RDWR)

    def _take(self, far, waiting):
        with suppress(OSError):
            while data := far.recv(65536):
                waiting.put((time.monotonic(), data))
        waiting.put(None)

    def _deliver(self, waiting, near):
        opened = time.monotonic()

        def due(sent):
            slow_for = max(0, sent - max(self._slow_since, opened + HANDSHAKE))
            return sent + slow_for * (self._stretch - 1)

        with suppress(OSError):
            for sent, data in iter(waiting.get, None):
                while time.monotonic() < due(sent):
                    time.sleep(0.01)
                if not self._is_cut:
                    near.sendall(data)
            near.shutdown(socket.SHUT_RDWR)
