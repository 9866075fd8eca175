"""A web server on this machine that serves given bytes, with ranges, and misbehaves on request."""

import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    query: str
    range: str | None
    time: float


class Server(ThreadingHTTPServer):
    """`files` holds, by path, bytes or a function that makes them from the query.

    `faults` holds, by path, what the next replies do instead of succeeding:
    a status, 'short' (half of the promised bytes), 'corrupt', 'no ranges', or a path to redirect to."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.requests, self.bytes_sent = {}, {}, [], 0

    def handle_error(self, request, client_address):
        """A client may hang up early."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        self.server.requests.append(Request(path, query, self.headers["Range"], time.monotonic()))
        fault = self.server.faults[path].pop(0) if self.server.faults.get(path) else ""
        if isinstance(fault, int):
            return self._reply(fault, b"", {"Retry-After": 0})
        if fault.startswith("/"):
            return self._reply(307, b"", {"Location": fault})
        if path not in self.server.files:
            return self._reply(404, b"")
        body, status, headers = self.server.files[path], 200, {}
        body = body(query) if callable(body) else body
        if fault != "no ranges" and (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")):
            first, last = int(asked[1]), min(int(asked[2] or len(body)), len(body) - 1)
            if first > last:
                return self._reply(416, b"")
            body, status, headers = body[first : last + 1], 206, {"Content-Range": f"bytes {first}-{last}/{len(body)}"}
        return self._reply(status, bytes(len(body)) if fault == "corrupt" else body, headers, fault == "short")

    def _reply(self, status, body, headers=None, short=False):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.server.bytes_sent += self.wfile.write(body[: len(body) // 2] if short else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with Server() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
