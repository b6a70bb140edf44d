"""Remote I/O written from the Modbus TCP frame layout, to try the link on another server."""

import socketserver
import struct
import threading
from contextlib import suppress

from pitwatch.monitor.site.machines import Endpoint

_READS = {1: "coil", 2: "input", 3: "register"}
_WRITES = {5: "coil", 6: "register"}


class PlainModbus(socketserver.ThreadingTCPServer):
    """`memory` maps (table, address) to a value. Every other address is refused."""

    daemon_threads = True

    def __init__(self, memory):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = Endpoint(*self.server_address)
        self.memory = memory
        self.stuck = set()  # writes to these are acknowledged and dropped
        self.writes = []
        self.connections = 0
        self.on_read = {}  # by table: what to call, once, before it is next read
        self.manner = "well"  # or "silent", "short", "noise", "hang up", "close after the inputs"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        function, address, number = struct.unpack(">BHH", request)
        if table := _WRITES.get(function):
            if (table, address) not in self.memory:
                return bytes([function | 0x80, 2])
            value = int(number == 0xFF00) if table == "coil" else number
            self.writes.append((table, address, value))
            if (table, address) not in self.stuck:
                self.memory[table, address] = value
            return request
        self.on_read.pop(_READS[function], lambda: None)()
        values = [self.memory.get((_READS[function], address + n)) for n in range(number)]
        if None in values:
            return bytes([function | 0x80, 2])
        if function == 3:
            data = struct.pack(f">{number}H", *values)
        else:
            data = sum(bit << n for n, bit in enumerate(values)).to_bytes(-(-number // 8), "little")
        data = b"" if self.manner == "short" else data
        return bytes([function, len(data)]) + data


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        server = self.server
        server.connections += 1
        with suppress(OSError):
            while len(header := self.rfile.read(7)) == 7:
                transaction, _, length, unit = struct.unpack(">HHHB", header)
                request = self.rfile.read(length - 1)
                if server.manner == "hang up":
                    server.manner = "well"
                    return
                if server.manner == "noise":
                    self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
                elif server.manner != "silent":
                    body = server.answer(request)
                    self.wfile.write(
                        struct.pack(">HHHB", transaction, 0, len(body) + 1, unit) + body
                    )
                if server.manner == "close after the inputs" and _READS.get(request[0]) == "input":
                    server.manner = "well"
                    return
