"""A loopback server that simulates the providers."""

import threading
import time
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OPENFOOTBALL = "/raw.githubusercontent.com/openfootball/football.json/master"
FOOTBALL_DATA = "/www.football-data.co.uk"
NFL = "/github.com/nflverse/nflverse-data/releases/download/schedules/games.csv"
NHL = "/api-web.nhle.com/v1/schedule"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers))
        script = self.server.scripts.get(self.path)
        body = self.server.files.get(self.path)
        if script:
            script.pop(0)(self)
        elif self.server.fault:
            self.server.fault(self)
        elif body is None:
            self.answer(404)
        elif self.headers["If-None-Match"] == (tag := str(zlib.crc32(body))):
            self.answer(304)
        else:
            self.answer(200, body, {"ETag": tag})

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Mirror(ThreadingHTTPServer):
    """`files` maps paths to bodies. `scripts` maps them to handlers that come first, one per request.

    `fault` is a handler for every path. `asked` records the path and headers of each request.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.files, self.scripts, self.asked = {}, {}, []
        self.fault = None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def serve_nhl(self, data):
        self.files |= {f"{NHL}/{x.stem}": x.read_bytes() for x in data.glob("nhl/api/schedule_2024-25/*")}

    def serve_openfootball(self, data):
        files = data.glob("soccer/openfootball/*/*.json")
        self.files |= {f"{OPENFOOTBALL}/{x.parent.name}/{x.name}": x.read_bytes() for x in files}


def reply_undelimited(body, headers=""):
    """Return a handler for a response without Content-Length, which ends when the connection closes."""
    return lambda handler: handler.wfile.write(f"HTTP/1.0 200 OK\r\n{headers}\r\n".encode() + body)


def reply_slowly(prefix, slow_bytes):
    """Return a handler that sends the raw `prefix` at once, and `slow_bytes` at 20 bytes per second."""

    def send(handler):
        with suppress(OSError):
            handler.wfile.write(prefix)
            for byte in slow_bytes:
                handler.wfile.write(bytes([byte]))
                time.sleep(0.05)

    return send


def reply(status, body=b"", headers=()):
    return lambda handler: handler.answer(status, body, headers)
