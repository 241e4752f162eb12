"""Who may ask, the limits, and clients that leave or stall."""

import http.client
import json
import signal

import pytest
from running import CHAT, HELLO, ids, say, start_error, wait_until

ENDLESS = {"prompt": "a", "ignore_eos": True, "n_probs": 200}
SHIFTING = ["--context-shift", "-c", 256, "--metrics"]


def response_to(connection, request):
    connection.sendall(request)
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def wait_for_load(server, running, waiting):
    def load():
        metrics = server.metrics()
        return metrics["llamacpp:requests_processing"], metrics["llamacpp:requests_deferred"]

    wait_until(lambda: load() == (running, waiting))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_guards_all_but_health_and_the_page(serve, tmp_path, encoding):
    (tmp_path / "keys").write_bytes("first \r\n\r\n# old\r\nsecond".encode(encoding))
    server = serve("--api-key-file", tmp_path / "keys", "--api-key", "third,fourth")
    for key in ("first", "second", "third", "fourth"):
        assert server.ask("/props", headers={"Authorization": f"Bearer {key}"})
    for key in ("", "firs", "firstt", "# old", "third,fourth"):
        assert "key" in server.refusal("/props", status=401, headers={"Authorization": f"Bearer {key}"})
    for path in ("/v1/models", "/slots", "/metrics", "/nowhere", "/health/../props", "/v1/responses/a"):
        assert server.open(path).status == 401
    assert server.open(CHAT, {"messages": HELLO}).status == 401
    assert server.open("/health").status == 200 and server.open("/").status != 401


def test_an_empty_key_does_not_open_the_server(tmp_path):
    (tmp_path / "keys").write_text("\n")
    assert "no key" in start_error("--api-key-file", tmp_path / "keys")
    assert "empty" in start_error(env={"LLAMA_API_KEY": ""})


def test_foreign_origins_and_hosts_are_refused(serve):
    server = serve("--allow-origin", "https://App.example/", "--allow-host", "proxy.example")
    for origin in (
        "https://other.example",
        "null",
        "http://localhost:1",
        "https://app.example.other.example",
    ):
        assert "Origin" in server.refusal("/tokenize", {}, 403, headers={"Origin": origin})
    for host in ("other.example", "localhost.other.example:80", "127.0.0.1.other.example"):
        assert "Host" in server.refusal("/health", None, 403, headers={"Host": host})
    for host in ("localhost:8080", "[::1]:1", "127.0.0.1", "proxy.example:443"):
        assert server.ask("/props", headers={"Host": host, "Origin": f"http://{host}"})
    headers = {"Origin": "https://app.example", "Access-Control-Request-Headers": "authorization"}
    response = server.open(CHAT, headers=headers, method="OPTIONS")
    assert response.headers["Access-Control-Allow-Origin"] == "https://app.example"
    assert response.headers["Access-Control-Allow-Headers"] == "authorization"


def test_sizes_have_limits(serve):
    server = serve("--max-body", 1)
    assert "body" in server.refusal(CHAT, b" " * (3 << 20), 413)
    assert "body" in server.refusal(CHAT, (b" " * 1000 for _ in range(3000)), 413)
    assert "headers" in server.refusal("/health", headers={"Cookie": "a" * 70000})
    assert "deeper" in server.refusal(CHAT, b"[" * 100000)
    chunked = b"POST /tokenize HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
    for request in (chunked + b"1;" + b"a" * 200000, chunked + b"zz\r\n", b"\x16\x03\x01 hello\r\n\r\n"):
        assert response_to(server.connect(), request).status == 400
    assert server.ask("/tokenize", iter([b'\xef\xbb\xbf{"content"', b': "ab"}']))["tokens"]
    assert "POST" in server.refusal(CHAT, status=405) and server.refusal("/nowhere", status=404)


def test_one_connection_takes_many_requests(server):
    connection = server.connect()
    body = json.dumps({"prompt": "a", "grammar": say("oak"), "stream": True}).encode()
    head = b"POST /completion HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
    connection.sendall(head)
    assert connection.recv(100).startswith(b"HTTP/1.1 100")
    connection.sendall(body + b"HEAD /props HTTP/1.1\r\n\r\n" * 500 + b"GET /health HTTP/1.0\r\n\r\n")
    everything = connection.makefile("rb").read()
    assert everything.count(b"HTTP/1.1 200") == 502 and everything.endswith(b'{"status":"ok"}')


def test_silent_clients_are_dropped(serve):
    server = serve("--timeout", 1)
    idle, slow = server.connect(), server.connect()
    response = response_to(slow, b"POST /tokenize HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
    assert response.status == 400 and b"in time" in response.read()
    assert idle.recv(1) == b""


def test_leaving_frees_the_seat_and_the_queue(serve):
    server = serve(*SHIFTING, "-np", 1, "--max-queue", 2)
    first = server.send("/completion", {**ENDLESS, "n_probs": 0})
    wait_for_load(server, 1, 0)
    second = server.send("/completion", {**ENDLESS, "stream": True})
    wait_for_load(server, 1, 1)
    assert "queue" in server.refusal("/completion", ENDLESS, 429) and server.ask("/health")
    second.close()
    wait_for_load(server, 1, 0)
    first.close()
    assert len(server.greedy("a")["tokens"]) == 4


def test_leaving_stops_a_prompt(serve):
    server = serve("--backend", "reference", "-ub", 64, "--metrics")
    connection = server.send("/completion", {"prompt": ids(8000)})
    wait_for_load(server, 1, 0)
    connection.close()
    wait_for_load(server, 0, 0)
    assert server.metrics()["llamacpp:n_decode_total"] < 8000 / 64


def test_a_client_that_does_not_read_holds_up_nobody(serve):
    server = serve(*SHIFTING, "--timeout", 2)
    stalled = server.send("/completion", {**ENDLESS, "stream": True})
    wait_for_load(server, 1, 0)
    assert len(server.greedy("b", 200)["tokens"]) == 200
    wait_for_load(server, 0, 0)
    stalled.close()


def test_sigterm_lets_requests_end(serve):
    server = serve(*SHIFTING)
    idle = server.connect()
    busy = server.send("/completion", {"prompt": "a", "ignore_eos": True, "n_predict": 20000})
    wait_for_load(server, 1, 0)
    server.process.send_signal(signal.SIGTERM)
    assert idle.recv(1) == b""
    with pytest.raises(ConnectionError):
        server.ask("/health")
    assert json.load(busy.getresponse())["tokens_predicted"] == 20000
    assert server.process.wait(60) == 0


def test_draining_has_a_limit(serve):
    server = serve(*SHIFTING, "--drain-timeout", 1)
    busy = server.send("/completion", {**ENDLESS, "n_probs": 0})
    wait_for_load(server, 1, 0)
    server.stop()
    with pytest.raises(ConnectionError):
        busy.getresponse()


def test_it_listens_where_it_is_told(serve, server, tmp_path):
    assert server.url.startswith("http://127.0.0.1:")
    assert "in use" in start_error("--port", server.url.split(":")[-1])
    assert serve("--host", tmp_path / "suri.sock").ask("/health")
    nested = serve("--api-prefix", "/llm/")
    assert nested.ask("/llm/props") and nested.open("/props").status == 404
    assert nested.open("/llm").headers["Location"] == "/llm/"
