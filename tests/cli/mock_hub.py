"""A model hub on loopback that serves one repository, and fails on demand."""

import contextlib
import hashlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


def git_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def is_large(path):
    return path.endswith((".gguf", ".safetensors"))


def blob_name(path, content):
    return hashlib.sha256(content).hexdigest() if is_large(path) else git_id(content)


@dataclass
class Request:
    path: str
    range: str | None
    authorization: str | None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        hub = self.server
        url = urlsplit(self.path)
        path = unquote(url.path)
        hub.requests.append(Request(path, self.headers["Range"], self.headers["Authorization"]))
        self.content = b""
        if "/resolve/" in path:
            self.content = hub.files[path.split(f"/resolve/{hub.commit}/")[1]]
        faults = next((queue for part, queue in hub.faults.items() if part in path and queue), None)
        if faults:
            faults.pop(0)(self)
        elif "/resolve/" in path:
            self.send_file()
        elif path.endswith("/revision/main"):
            self.send(200, json.dumps({"sha": hub.commit}).encode())
        else:
            assert path.endswith(f"/tree/{hub.commit}")
            self.send_tree(url.path, parse_qs(url.query))

    def send_tree(self, path, query):
        assert query["recursive"] == ["true"]
        hub = self.server
        entries = hub.tree()
        start = int(query.get("cursor", [0])[0])
        stop = start + hub.page_size
        link = f'<{hub.next_page_host or hub.url}{path}?recursive=true&cursor={stop}>; rel="next"'
        self.send(
            200, json.dumps(entries[start:stop]).encode(), {"Link": link} if stop < len(entries) else {}
        )

    def send_file(self, limit=None, resume=True):
        size = len(self.content)
        if resume and self.headers["Range"]:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            self.send(206, self.content[start:], {"Content-Range": f"bytes {start}-{size - 1}/{size}"}, limit)
        else:
            self.send(200, self.content, {}, limit)

    def send(self, status, body=b"", headers=None, limit=None):
        """With a `limit`, the connection is closed after so many bytes of the body."""
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:limit])
        self.close_connection = limit is not None

    def log_message(self, *arguments):
        pass


class MockHub(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.commit = "1" * 40
        self.files = {}  # path: content
        self.listed = {}  # path: fields that replace the true ones in the listing
        self.faults = {}  # part of a URL: functions of a Handler, each of which answers one request
        self.page_size = 1000
        self.next_page_host = None
        self.requests = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def tree(self):
        entries = [{"type": "directory", "oid": "0" * 40, "size": 0, "path": "folder"}]
        for path, content in self.files.items():
            entry = {"type": "file", "oid": git_id(content), "size": len(content), "path": path}
            if is_large(path):
                entry |= {"oid": git_id(b"pointer"), "lfs": {"oid": blob_name(path, content)}}
            entries.append(entry | self.listed.get(path, {}))
        return entries

    def fetched(self):
        """The files that were asked for, in order."""
        return [r.path.split("/resolve/")[1][41:] for r in self.requests if "/resolve/" in r.path]

    def ranges(self):
        return [r.range for r in self.requests if "/resolve/" in r.path]


def answer(status, body=b"", **headers):
    return lambda handler: handler.send(status, body, {k.replace("_", "-"): v for k, v in headers.items()})


def cut(limit, resume=True):
    return lambda handler: handler.send_file(limit, resume)


def ignore_range(handler):
    handler.send_file(resume=False)


def corrupt(handler):
    handler.content = handler.content[:-1] + bytes([handler.content[-1] ^ 1])
    handler.send_file()


def redirect(host):
    return lambda handler: handler.send(302, b"moved", {"Location": host + handler.path})


def drip(handler):
    handler.send(200, headers={"Content-Length": 1000}, limit=0)
    with contextlib.suppress(OSError):
        while not handler.server.closing.wait(0.1):
            handler.wfile.write(b" ")


def stall(limit):
    def fault(handler):
        handler.send_file(limit)
        handler.server.closing.wait()

    return fault
