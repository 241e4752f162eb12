"""-hf, against a hub on loopback."""

import fcntl
import json
import os
import pty
import random
import re
import socket
import ssl
import struct
import subprocess
import termios
import time

import pytest
from mock_hub import MockHub, answer, blob_name, corrupt, cut, drip, ignore_range, redirect, stall

REPOSITORY = "owner/model"
FOLDER = "models--owner--model"


def gguf(name, shard=None):
    """A file of 200 kB with one tensor. `shard` is (index, count)."""

    def text(value):
        return struct.pack("<Q", len(value.encode())) + value.encode()

    keys = [text(key) + b"\x08\0\0\0" + text(name) for key in ("general.architecture", "general.name")]
    if shard:
        keys.append(text("split.no") + struct.pack("<IH", 2, shard[0]))
        keys.append(text("split.count") + struct.pack("<IH", 2, shard[1]))
        keys.append(text("split.tensors.count") + struct.pack("<Ii", 5, shard[1]))
    tensor = text(f"weight{shard[0] if shard else 0}") + struct.pack("<IQIQ", 1, 50_000, 0, 0)
    header = b"GGUF" + struct.pack("<IQQ", 3, 1, len(keys)) + b"".join(keys) + tensor
    return header + bytes(-len(header) % 32) + random.Random(name).randbytes(200_000)


def safetensors(tensor):
    header = json.dumps({tensor: {"dtype": "F32", "shape": [4], "data_offsets": [0, 16]}}).encode()
    header += b" " * (-len(header) % 8)
    return struct.pack("<Q", len(header)) + header + bytes(16)


NAME = "model-Q4_K_M.gguf"
MODEL = gguf("the-default")
CHECKPOINT = {
    "config.json": b'{"model_type": "llama"}',
    "generation_config.json": b"{}",
    "tokenizer.json": b"{ }",
    "tokenizer_config.json": b"{}",
    "chat_template.jinja": b"",
    "model.safetensors": safetensors("whole"),
}


class User:
    """Someone with an empty home folder, whose hub is the mock."""

    def __init__(self, suri, hub, home):
        self.suri = suri
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "HF_ENDPOINT": hub.url, "TERM": "xterm"}
        self.home = home
        self.cache = home / ".cache/huggingface/hub"
        self.folder = self.cache / FOLDER
        self.blob = self.folder / "blobs" / blob_name(NAME, MODEL)
        self.partial = self.blob.with_suffix(".incomplete")

    def start(self, *flags, model=REPOSITORY, stderr=subprocess.PIPE, prefix=(), **env):
        command = [*prefix, self.suri.path, "info", "-hf", model, *flags]
        return subprocess.Popen(command, env=self.env | env, stdout=subprocess.PIPE, stderr=stderr, text=True)

    def get(self, *flags, **options):
        """Standard output and standard error of a call that must succeed."""
        process = self.start(*flags, **options)
        output, log = process.communicate(timeout=60)
        assert process.returncode == 0, log
        return output, log

    def fail(self, *flags, **options):
        """The message of a call that must fail."""
        process = self.start(*flags, **options)
        output, log = process.communicate(timeout=60)
        assert (process.returncode, output) == (1, ""), log
        return log.splitlines()[-1]

    def write(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def cache_like_python(self, commit, files):
        """What hf_hub_download leaves: blobs, links and a ref, but no listing."""
        self.write(self.folder / "refs/main", commit.encode())
        (self.folder / "snapshots" / commit).mkdir(parents=True)
        for path, content in files.items():
            self.write(self.folder / "blobs" / blob_name(path, content), content)
            (self.folder / "snapshots" / commit / path).symlink_to(f"../../blobs/{blob_name(path, content)}")


@pytest.fixture
def hub():
    with MockHub() as server:
        server.files = {NAME: MODEL, "README.md": b"text"}
        yield server


@pytest.fixture
def mirror(hub):
    """Another origin with the same files."""
    with MockHub() as server:
        server.files = hub.files
        yield server


@pytest.fixture
def dead_endpoint():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def user(suri, hub, tmp_path):
    return User(suri, hub, tmp_path / "hôme folder")


class TestChoice:
    @pytest.fixture(autouse=True)
    def quants(self, hub):
        for path in ("m.q4_k.gguf", "m #1 é-Q8_0.gguf", "m-BF16.gguf", "mmproj-F16.gguf", "imatrix.gguf"):
            hub.files[path] = gguf(path)

    @pytest.mark.parametrize(
        ("tag", "path"), [("", NAME), (":Q4_K", "m.q4_k.gguf"), (":q8_0", "m #1 é-Q8_0.gguf")]
    )
    def test_tag_picks_one_file(self, hub, user, tag, path):
        output, _ = user.get(model=REPOSITORY + tag)
        assert hub.fetched() == [path]
        assert path in output

    def test_pull_brings_the_projector(self, hub, user):
        hub.files |= {path: gguf(path) for path in ("mmproj-Q8_0.gguf", "other/mmproj-f16.gguf")}
        user.suri.output("pull", REPOSITORY, "--no-mmproj", env=user.env)
        assert hub.fetched() == [NAME]
        offline = user.suri.run("pull", REPOSITORY, "--offline", env=user.env)
        assert offline.returncode == 0 and b"no pictures" in offline.stderr
        assert user.suri.output("pull", REPOSITORY, env=user.env).endswith(NAME + "\n")
        assert hub.fetched()[-1] == "mmproj-F16.gguf"

    def test_unknown_tag_lists_the_others(self, user):
        assert user.fail(model=REPOSITORY + ":F16").endswith("the choices are BF16, Q4_K, Q4_K_M, Q8_0")

    def test_file_by_name(self, hub, user):
        user.get("-hff", "m-BF16.gguf")
        assert hub.fetched() == ["m-BF16.gguf"]
        assert "no file 'other.gguf'" in user.fail("--hf-file", "other.gguf")

    def test_shards_in_a_folder_over_several_pages(self, hub, user):
        shards = {f"Q6_K/m-0000{i + 1}-of-00003.gguf": gguf(f"part{i}", (i, 3)) for i in range(3)}
        hub.files |= shards
        hub.page_size = 2
        user.get(model=REPOSITORY + ":Q6_K")
        assert hub.fetched() == list(shards)

    def test_safetensors_without_duplicates(self, hub, user):
        wanted = CHECKPOINT | {"modules.json": b"[]", "1_Pooling/config.json": b"{}\n"}
        unwanted = ("consolidated.safetensors", "pytorch_model.bin", "onnx/model.onnx", "onnx/config.json")
        hub.files = wanted | dict.fromkeys(unwanted, b"unwanted")
        assert "--quant" in user.fail(model=REPOSITORY + ":Q8_0")
        user.get()
        snapshot = user.folder / "snapshots" / hub.commit
        files = [path for path in snapshot.rglob("*") if path.is_file()]
        assert {str(path.relative_to(snapshot)): path.read_bytes() for path in files} == wanted
        assert set(hub.fetched()) <= set(wanted)

    def test_safetensors_shards_come_from_the_index(self, hub, user):
        index = {"weight_map": {"a": "first.safetensors", "b": "second.safetensors"}}
        hub.files = {"config.json": CHECKPOINT["config.json"], "stale.safetensors": safetensors("c")}
        hub.files |= {path: safetensors(tensor) for tensor, path in index["weight_map"].items()}
        hub.files["model.safetensors.index.json"] = json.dumps(index).encode()
        user.get()
        assert set(hub.fetched()) == set(hub.files) - {"stale.safetensors"}
        assert user.get("--offline")[1] == ""

    def test_flags_that_do_not_fit(self, suri, user):
        assert "only one" in user.fail("-m", "model.gguf")
        assert "OWNER/NAME" in user.fail(model="../model")
        assert "needs -hf" in suri.error("info", "-m", "model.gguf", "-hff", NAME)


class TestCache:
    def test_layout(self, hub, user):
        user.get()
        assert (user.folder / "refs/main").read_text() == hub.commit
        assert os.readlink(user.folder / "snapshots" / hub.commit / NAME) == f"../../blobs/{user.blob.name}"
        assert list(user.blob.parent.iterdir()) == [user.blob]
        assert user.blob.read_bytes() == MODEL

    @pytest.mark.parametrize("files", [{NAME: MODEL}, {"m-Q8_0.gguf": MODEL}, CHECKPOINT])
    def test_second_call_is_silent_and_asks_nothing(self, hub, user, files):
        hub.files = files
        output, _ = user.get()
        hub.requests.clear()
        assert user.get() == (output, "")
        assert hub.requests == []

    @pytest.mark.parametrize("files", [{NAME: MODEL}, CHECKPOINT])
    def test_whole_snapshot_from_python(self, hub, user, files):
        user.cache_like_python(hub.commit, files)
        assert user.get()[1] == ""
        assert hub.requests == []

    def test_python_notes_files_that_do_not_exist(self, hub, user):
        user.cache_like_python(hub.commit, {path: text for path, text in CHECKPOINT.items() if text})
        user.write(user.folder / ".no_exist" / hub.commit / "chat_template.jinja", b"")
        user.get()
        assert hub.requests == []

    @pytest.mark.parametrize("missing", ["model.safetensors", "tokenizer.json"])
    def test_partial_snapshot_from_python(self, hub, user, missing):
        hub.files = CHECKPOINT
        user.cache_like_python(hub.commit, {path: CHECKPOINT[path] for path in CHECKPOINT if path != missing})
        user.get()
        assert hub.fetched() == [missing]

    def test_doubtful_snapshot_serves_without_a_network(self, hub, user, dead_endpoint):
        user.cache_like_python(hub.commit, {"m-Q8_0.gguf": gguf("not-the-default")})
        output, log = user.get(HF_ENDPOINT=dead_endpoint)
        assert "not-the-default" in output
        assert "warning" in log
        assert NAME in user.get()[0]

    def test_new_commit_keeps_unchanged_files(self, hub, user):
        user.get()
        hub.commit = "2" * 40
        hub.files["m-Q8_0.gguf"] = gguf("newer")
        user.get(model=REPOSITORY + ":Q8_0")
        hub.requests.clear()
        assert hub.commit in user.get()[0]
        assert hub.requests == []

    def test_earlier_commit_serves_offline(self, hub, user):
        user.get()
        hub.commit = "2" * 40
        hub.files = {NAME: gguf("changed"), "m-Q8_0.gguf": gguf("newer")}
        user.get(model=REPOSITORY + ":Q8_0")
        assert "the-default" in user.get("--offline")[0]
        assert "changed" in user.get()[0]

    @pytest.mark.parametrize("damage", ["lost blob", "short blob", "listing", "ref"])
    def test_damage_is_repaired(self, hub, user, damage):
        expected, _ = user.get()
        listing = user.folder / "trees" / f"{hub.commit}.json"
        path = {"listing": listing, "ref": user.folder / "refs/main"}.get(damage, user.blob)
        path.write_bytes(b"../..")
        if damage == "lost blob":
            path.unlink()
        assert user.get()[0] == expected

    def test_offline(self, hub, user):
        assert "--offline" in user.fail("--offline")
        assert "HF_HUB_OFFLINE" in user.fail(HF_HUB_OFFLINE="1")
        assert hub.requests == []

    def test_waits_for_the_holder_of_the_lock(self, hub, user):
        path = user.cache / ".locks" / FOLDER / f"{user.blob.name}.lock"
        user.write(path, b"")
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            process = user.start()
            assert any("waiting" in line for line in process.stderr)
            user.write(user.blob, MODEL)
        assert "the-default" in process.communicate(timeout=60)[0]
        assert hub.fetched() == []

    def test_concurrent_calls_download_once(self, hub, user):
        hub.faults[NAME] = [lambda handler: (time.sleep(0.3), handler.send_file())]
        for process in [user.start() for _ in range(4)]:
            assert "the-default" in process.communicate(timeout=60)[0]
        assert hub.fetched() == [NAME]


class TestTransfer:
    @pytest.mark.parametrize(
        ("faults", "ranges"),
        [
            ([cut(1000), cut(500)], [None, "bytes=1000-", "bytes=1500-"]),
            ([cut(1000), ignore_range], [None, "bytes=1000-"]),
            ([cut(1000), answer(416)], [None, "bytes=1000-", None]),
            ([cut(1000), answer(206, b"x", Content_Range="bytes 7-7/8")], [None, "bytes=1000-", None]),
            ([stall(1000)], [None, "bytes=1000-"]),
            ([answer(503, b"busy"), answer(429, Retry_After=0)], [None] * 3),
            ([corrupt], [None] * 2),
        ],
    )
    def test_recovers(self, hub, user, faults, ranges):
        hub.faults[NAME] = list(faults)
        user.get(HF_HUB_DOWNLOAD_TIMEOUT="2")
        assert hub.ranges() == ranges
        assert user.blob.read_bytes() == MODEL

    @pytest.mark.parametrize(
        ("left", "ranges"),
        [(MODEL[:777], ["bytes=777-"]), (MODEL, []), (MODEL + b"!", [None]), (b"junk", ["bytes=4-", None])],
        ids=["start", "whole", "too long", "wrong"],
    )
    def test_takes_over_what_was_left(self, hub, user, left, ranges):
        user.write(user.partial, left)
        user.get()
        assert hub.ranges() == ranges
        assert user.blob.read_bytes() == MODEL

    def test_an_answer_that_drips_counts_as_cut(self, hub, user):
        hub.faults["/revision/"] = [drip]
        assert "less than 1024 bytes came in 1 s" in user.get(HF_HUB_DOWNLOAD_TIMEOUT="1")[1]

    def test_a_few_new_bytes_are_no_progress(self, hub, user):
        hub.faults[NAME] = [cut(10), cut(10), cut(2000)]
        assert re.findall(r"trying again in (\S+) s", user.get()[1]) == ["0.5", "1", "0.5"]

    def test_resumes_after_a_kill(self, hub, user):
        hub.faults[NAME] = [stall(150_000)]
        with user.start() as process:
            assert any("%" in line for line in process.stderr)
            process.kill()
        size = user.partial.stat().st_size
        user.get()
        assert hub.ranges() == [None, f"bytes={size}-"]

    def test_listing_is_retried(self, hub, user):
        hub.faults = {"/revision/": [answer(502)], "/tree/": [lambda h: h.send(200, b"[{}, {}]", limit=3)]}
        assert user.get()[1].count("trying again") == 2

    def test_gives_up_only_without_progress(self, hub, user):
        busy = answer(503, Retry_After=0)
        hub.faults[NAME] = [busy] * 7
        assert "503; gave up" in user.fail()
        hub.faults[NAME] = [busy] * 6 + [cut(1024)] + [busy] * 5
        user.get()

    @pytest.mark.parametrize("path", ["config.json", "model.safetensors"])
    def test_wrong_checksum_never_enters_the_cache(self, hub, user, path):
        hub.files = CHECKPOINT
        hub.faults["/" + path] = [corrupt] * 2
        assert re.search(f"{path}.*checksum", user.fail())
        assert not (user.folder / "blobs" / blob_name(path, CHECKPOINT[path])).exists()

    def test_web_page_in_place_of_the_file(self, hub, user):
        user.write(user.partial, MODEL[:777])
        hub.faults[NAME] = [answer(200, b"<html>Sign in</html>")]
        assert "20 bytes" in user.fail()
        assert user.partial.read_bytes() == MODEL[:777]

    def test_more_bytes_than_listed(self, hub, user):
        hub.faults[NAME] = [lambda h: h.send(200, MODEL + b"!", {"Content-Length": None}, len(MODEL) + 1)]
        assert "more than" in user.fail()

    def test_no_room(self, hub, user):
        hub.listed[NAME] = {"size": 70 * 10**12}
        assert re.search("needs 70.0 TB.*HF_HUB_CACHE", user.fail())
        assert hub.fetched() == []

    def test_failed_write_can_be_resumed(self, hub, user):
        assert "cannot write" in user.fail(
            prefix=("sh", "-c", 'trap "" XFSZ; ulimit -f 100; exec "$@"', "sh")
        )
        user.get()
        assert hub.ranges() == [None, "bytes=51200-"]


class TestAccess:
    def test_token_sources_in_order(self, hub, user):
        def sent(*flags, **env):
            hub.faults["/revision/"] = [answer(404)]
            user.fail(*flags, **env)
            return hub.requests[-1].authorization

        assert sent() is None
        user.write(user.home / ".cache/huggingface/token", b"saved\n")
        assert sent() == "Bearer saved"
        assert sent(HF_TOKEN="variable") == "Bearer variable"
        assert sent("-hft", "flag", HF_TOKEN="variable") == "Bearer flag"

    def test_token_stays_with_the_endpoint(self, hub, mirror, user):
        hub.faults[NAME] = [redirect(""), redirect(mirror.url)]
        hub.page_size, hub.next_page_host = 2, mirror.url
        user.write(user.partial, MODEL[:777])
        user.get(HF_TOKEN="secret")
        assert [request.authorization for request in hub.requests] == ["Bearer secret"] * 4
        assert [request.authorization for request in mirror.requests] == [None] * 2
        assert mirror.ranges() == ["bytes=777-"]

    @pytest.mark.parametrize(
        ("where", "fault", "words"),
        [
            ("/revision/", answer(401), "401.*name is wrong.*HF_TOKEN"),
            ("/revision/", answer(404, b"no"), "404.*not found"),
            ("/revision/", answer(200, b"<html>"), "not valid JSON"),
            ("/revision/", answer(200, b'{"sha": "../../x"}'), "not a commit"),
            ("/tree/", answer(200, b"{}"), "not a list"),
            (NAME, answer(403), f"{NAME}.*403.*denied"),
            (NAME, answer(401, X_Error_Code="GatedRepo"), "gated.*terms.*HF_TOKEN"),
            (NAME, redirect(""), "redirects more than"),
        ],
    )
    def test_refusals(self, hub, user, where, fault, words):
        hub.faults[where] = [fault] * 30
        assert re.search(f"{REPOSITORY}.*{words}", user.fail())

    def test_no_network(self, user, dead_endpoint):
        assert f"cannot reach {dead_endpoint}" in user.fail(HF_ENDPOINT=dead_endpoint)

    def test_redirect_to_a_local_file(self, hub, user, tmp_path):
        (tmp_path / NAME).write_bytes(MODEL)
        hub.faults[NAME] = [answer(302, Location=(tmp_path / NAME).as_uri())]
        assert "not an HTTP" in user.fail()

    @pytest.mark.parametrize(
        ("fields", "words"),
        [
            ({"path": "../../../../out.gguf"}, "not a path inside"),
            ({"path": "a/../../out.gguf"}, "not a path inside"),
            ({"lfs": {"oid": "../" * 4 + "a" * 52}}, "checksum"),
            ({"oid": "../out", "lfs": None}, "checksum"),
            ({"size": -1}, "size"),
            ({"path": "a" * 30_000 + "-00001-of-99999.gguf"}, "limit of 1024 bytes"),
            ({"lfs": {"oid": "*" * 64}}, "gated"),
        ],
    )
    def test_bad_listing_writes_nothing(self, hub, user, fields, words):
        hub.listed[NAME] = fields
        assert words in user.fail()
        assert not user.home.exists()

    def test_only_a_wanted_name_must_be_printable(self, hub, user):
        hub.files = {"Icon\r": b"", "a\x1b[2J.gguf": MODEL}
        assert "'a\\x1b[2J.gguf' has a control character" in user.fail()
        hub.files[NAME] = MODEL
        assert "the-default" in user.get()[0]

    def test_sizes_are_checked_before_any_file_comes(self, hub, user):
        hub.files = {"config.json": b"{}", "model.safetensors.index.json": b"{}"}
        hub.listed = {name: {"size": 1 << 46} for name in hub.files}
        assert "limit of 256 MiB" in user.fail()
        hub.files["model.safetensors"] = b"a"
        assert f"limit of {1 << 46} bytes" in user.fail()
        assert hub.fetched() == []

    def test_index_cannot_leave_the_snapshot(self, hub, user):
        hub.files = {"config.json": b"{}", "model.safetensors.index.json": b'{"weight_map": {"a": "../a"}}'}
        assert "not a path inside" in user.fail()

    def test_https(self, hub, user, tmp_path):
        key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "certificate.pem")
        command = (
            "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(
            [*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        with MockHub(tls) as secure:
            secure.files = hub.files
            secure.faults[NAME] = [redirect(hub.url)]
            assert "cannot trust" in user.fail(HF_ENDPOINT=secure.url)
            assert "not encrypted" in user.fail(HF_ENDPOINT=secure.url, CURL_CA_BUNDLE=certificate)
            user.get(HF_ENDPOINT=secure.url, SSL_CERT_FILE=certificate)
        assert hub.requests == []


class TestProgress:
    def test_a_few_plain_lines(self, user):
        lines = user.get()[1].splitlines()
        assert lines[0] == f"Downloading {REPOSITORY} (200.2 kB)"
        assert re.fullmatch(r"100%  200.2 kB of 200.2 kB  [\d.]+ [kMG]B/s", lines[-1])
        assert len(lines) <= 6

    @pytest.mark.parametrize("columns", [30, 80])
    def test_redrawn_within_the_terminal(self, hub, user, columns):
        hub.faults[NAME] = [lambda handler: (time.sleep(0.2), handler.send_file(50_000))]
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (24, columns))
        user.get(stderr=terminal)
        os.write(terminal, b"$")
        shown = b""
        while not shown.endswith(b"$"):
            shown += os.read(screen, 4096)
        os.close(screen)
        os.close(terminal)
        frames = re.findall("\r([^\r\n]*)\x1b\\[K", shown.decode())
        assert shown.endswith(b"\x1b[K\r\n$")
        assert " 0%" in frames[0]
        assert "100%" in frames[-1]
        assert max(map(len, frames)) < columns
        if columns == 80:
            assert any(re.search(r"^\[#* +\].*B/s  \d+:\d\d left$", frame) for frame in frames)


def test_pull_list_and_rm(suri, hub, user):
    def call(*words):
        done = subprocess.run([suri.path, *words], env=user.env, capture_output=True, text=True, timeout=60)
        return done.stdout if done.returncode == 0 else done.stderr

    def listed():
        return [line.split()[:3] for line in call("list").splitlines()]

    assert call("list") == ""
    shards = {f"big/model-Q8_0-0000{i + 1}-of-00002.gguf": gguf(f"part{i}", (i, 2)) for i in range(2)}
    hub.files |= shards | {"twin-F16.gguf": MODEL}
    assert call("pull", REPOSITORY).endswith(NAME + "\n")
    for tag in ("q8_0", "f16"):
        call("pull", f"{REPOSITORY}:{tag}")
    sizes = {"Q8_0": "400.5", "Q4_K_M": "200.2", "F16": "200.2"}
    assert listed() == [[f"{REPOSITORY}:{tag}", size, "kB"] for tag, size in sizes.items()]

    assert "400.5 kB" in call("rm", REPOSITORY + ":Q8_0")
    call("rm", REPOSITORY, "-hff", "twin-F16.gguf")
    assert user.blob.read_bytes() == MODEL  # which the twin shared
    assert listed() == [[REPOSITORY + ":Q4_K_M", "200.2", "kB"]]
    assert "no cached file matches 'Q8_0'" in call("rm", REPOSITORY + ":Q8_0")
    assert "not a repository" in call("rm", "../..")
    assert call("pull", REPOSITORY + ":Q8_0").endswith("00001-of-00002.gguf\n")
    call("rm", REPOSITORY)
    assert not user.folder.exists()
    assert "not in the cache" in call("rm", REPOSITORY)
