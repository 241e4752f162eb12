"""Start a server on a free loopback port and talk to it."""

import http.client
import json
import re
import socket
import subprocess
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Server:
    pid: int
    port: int

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=1200)

    def send(self, path: str, body: dict[str, Any] | bytes | None) -> http.client.HTTPConnection:
        connection = self.connect()
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(
            "GET" if data is None else "POST", path, data, {"Content-Type": "application/json"}
        )
        return connection

    def ask(self, path: str, body: dict[str, Any] | bytes | None, status: int = 200) -> Any:
        with closing(self.send(path, body)) as connection:
            response = connection.getresponse()
            text = response.read()
        if response.status != status:
            raise ConnectionError(f"{path}: HTTP {response.status}: {text[:200]!r}")
        return json.loads(text)

    def stream(self, path: str, body: dict[str, Any]) -> Generator[Any, None, None]:
        with (
            closing(self.send(path, {**body, "stream": True})) as connection,
            connection.getresponse() as response,
        ):
            if response.status != 200:
                raise ConnectionError(f"{path}: HTTP {response.status}")
            yield from (json.loads(line[6:]) for line in response if line.startswith(b"data: {"))

    def memory(self, field: str) -> float:
        """In MiB: VmRSS for the present, or VmHWM for the peak."""
        return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024


@contextmanager
def served(*command: object) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*map(str, command), "--port", str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            server = Server(process.pid, port)
            while True:
                try:
                    server.ask("/health", None)
                    break
                except ConnectionError:
                    if process.poll() is not None:
                        raise
                    time.sleep(0.02)
            yield server
        finally:
            process.kill()
