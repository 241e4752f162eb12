"""Each kind of write meets a full disk, or is killed, at each of its calls."""

import http.client
import os
import random
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path

import pytest
from mock_hub import MockHub, blob_name
from running import MODELS, SURI, Server, command, ids, wait_until

FULL = "No space left on device"
MODEL = MODELS / "qwen2.gguf"


class Disk:
    """A folder, and the settings of failing_disk.c for the programs that write to it."""

    def __init__(self, library, root, kills, has_tmpfile):
        self.folder, self.trace, self.earlier = root / "disk", root / "trace", root / "earlier"
        self.folder.mkdir()
        self.kills, self.has_tmpfile = kills, has_tmpfile
        self.settings = {"LD_PRELOAD": library, "FAULTS_FOLDER": self.folder, "FAULTS_TRACE": self.trace}
        self.settings |= {"FAULTS_KILL": 1} if kills else {}
        self.settings |= {} if has_tmpfile else {"FAULTS_NO_TMPFILE": 1}

    def env(self, at=-1):
        self.trace.write_text("")
        return {name: str(value) for name, value in (self.settings | {"FAULTS_AT": at}).items()}

    def calls(self):
        return self.trace.read_text().split()

    def files(self, pattern="[!.]*"):
        found = (path for path in self.folder.rglob(pattern) if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in found}

    def remember(self):
        shutil.copytree(self.folder, self.earlier, symlinks=True)
        return self.files()

    def points(self, start=0):
        """The calls of the last run, with one write for each run of them. Each finds the remembered files."""
        calls = list(enumerate(self.calls()))[start:]
        assert {"write", "fsync", "close", "rename"} <= {name for _, name in calls}
        for name, run in groupby(calls, key=lambda call: call[1]):
            run = list(run)
            for number, _ in [run[len(run) // 2]] if name == "write" else run:
                shutil.rmtree(self.folder)
                shutil.copytree(self.earlier, self.folder, symlinks=True)
                yield number

    def check_end(self, status, message):
        if self.kills:
            assert status == -signal.SIGKILL
        else:
            assert status == 1 and FULL in message and str(self.folder) in message, message
            assert not self.files(".*")


@pytest.fixture(scope="session")
def failing_disk(compile_c):
    return compile_c("failing_disk", "-shared", "-fPIC", "-ldl")


@pytest.fixture(params=["full", "killed", "full without O_TMPFILE", "killed without O_TMPFILE"])
def disk(request, failing_disk, tmp_path):
    return Disk(failing_disk, tmp_path.resolve(), "killed" in request.param, "without" not in request.param)


def suri(*arguments, env=None):
    words = [SURI, *map(str, arguments)]
    done = subprocess.run(words, env=os.environ | (env or {}), capture_output=True, timeout=300)
    return done.returncode, done.stderr.decode()


def succeed(*arguments, env=None):
    status, message = suri(*arguments, env=env)
    assert status == 0, message


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "text").write_text("Some words to measure. " * 3)
    (folder / "ids").write_text("5 6 7")
    succeed("split", MODEL, folder / "part", "--split-max-tensors", 15)
    return folder


def writing(name, inputs, output):
    run = ["-m", MODELS / "qwen2", "-t", 1, "-dev", "none"]
    return {
        "state": ["run", *run, "-p", "More", "-n", 2, "-s", 1, "--prompt-cache", output],
        "logits": ["logits", *run, "--ids-file", inputs / "ids", "-o", output],
        "imatrix": ["imatrix", *run, "-f", inputs / "text", "-c", 32, "-o", output],
        "convert": ["convert", MODELS / "qwen2", "-o", output],
        "quantize": ["quantize", MODEL, output, "Q8_0"],
        "merge": ["merge", min(inputs.glob("part*")), output],
    }[name]


@pytest.mark.parametrize("name", ["state", "logits", "imatrix", "convert", "quantize", "merge"])
def test_a_command_keeps_the_earlier_file(disk, inputs, name):
    output = disk.folder / "output.gguf"
    arguments = writing(name, inputs, output)
    if name == "state":
        succeed(*["Other" if word == "More" else word for word in arguments])
    else:
        output.write_text("the earlier file")
    earlier = disk.remember()
    succeed(*arguments, env=disk.env())
    whole = disk.files()
    assert whole != earlier

    for point in disk.points():
        disk.check_end(*suri(*arguments, env=disk.env(point)))
        assert disk.files() == earlier
        if disk.files(".*"):  # or the next run would be the same as the first
            succeed(*arguments)
            assert disk.files() == whole


def test_old_and_new_shards_are_never_taken_for_one_model(disk, tmp_path):
    def split(source, **options):
        return suri("split", source, disk.folder / "part", "--split-max-tensors", 15, **options)

    succeed("quantize", MODEL, tmp_path / "other.gguf", "Q8_0")
    assert split(tmp_path / "other.gguf")[0] == 0
    earlier = disk.remember()
    assert split(MODEL, env=disk.env())[0] == 0
    whole = disk.files()
    assert len(whole) == 2 and whole.keys() == earlier.keys() and not disk.files(".*")

    for point in disk.points():
        disk.check_end(*split(MODEL, env=disk.env(point)))
        if disk.files() != earlier:
            assert disk.kills and min(earlier) not in disk.files()
            assert set(earlier.values()) <= set(disk.files("*").values())
            assert split(MODEL)[0] == 0 and disk.files() == whole


def test_a_download_keeps_the_earlier_commit(disk):
    old, new = {"model-Q4_0.gguf": b"old"}, {"model-Q8_0.gguf": random.Random(1).randbytes(40_000)}
    with MockHub() as hub:

        def pull(tag, *flags, env=None):
            own = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(disk.folder), "HF_HUB_OFFLINE": "0"}
            return suri("pull", f"owner/model:{tag}", *flags, env=own | {"HF_TOKEN": "none"} | (env or {}))

        hub.files = old
        assert pull("Q4_0")[0] == 0
        earlier = disk.remember()
        hub.files, hub.commit = old | new, "2" * 40
        assert pull("Q8_0", env=disk.env())[0] == 0
        whole = disk.files()
        assert any(name.endswith(blob_name(*next(iter(new.items())))) for name in whole)

        for point in disk.points():
            status, message = pull("Q8_0", env=disk.env(point))
            if status == 0:  # a lock, or a file that has reached the disk, could not be closed
                assert disk.calls()[point] == "close" and disk.files() == whole
                continue
            disk.check_end(status, message)
            found = {name: data for name, data in disk.files().items() if not name.endswith(".incomplete")}
            assert earlier.keys() <= found.keys()
            assert all(data in (earlier.get(name), whole[name]) for name, data in found.items())
            assert pull("Q8_0")[0] == 0 and disk.files() == whole


@contextmanager
def serving(*flags, env=None, errors=None, log=None):
    """Unlike `running`, it lets the server die."""
    with errors.open("wb") if errors else tempfile.NamedTemporaryFile() as file:
        process = subprocess.Popen(command("-dev", "none", *flags), stderr=file, env=os.environ | (env or {}))
        try:
            yield Server(process, log or Path(file.name))
        finally:
            process.kill()
            process.wait()


def test_a_slot_keeps_its_earlier_file(has_server, disk):
    save = "/slots/0?action=save", {"filename": "slot"}

    @contextmanager
    def holding_a_text(point=-1):
        with serving("--slot-save-path", disk.folder, env=disk.env(point)) as server:
            server.greedy(ids(70), id_slot=0)
            yield server

    (disk.folder / "slot").write_text("the earlier file")
    earlier = disk.remember()
    with holding_a_text() as server:
        server.ask(*save)
    whole = disk.files()

    for point in disk.points():
        with holding_a_text(point) as server:
            if disk.kills:
                with pytest.raises(ConnectionError):
                    server.ask(*save)
                assert server.process.wait(60) == -signal.SIGKILL and disk.files() == earlier
            else:
                assert FULL in server.refusal(*save, status=500)
                assert disk.files("*") == earlier
                server.ask(*save)
                assert disk.files("*") == whole


def test_the_cache_folder_keeps_its_entries(has_server, disk):
    def ask(server, seed):
        reply = server.greedy(ids(260, seed))
        return reply["timings"]["cache_n"], reply["completion_probabilities"]

    with serving("--cache-dir", disk.folder) as server:
        kept = ask(server, 0)[1]
        server.stop()
    earlier = disk.remember()
    with serving("--cache-dir", disk.folder, env=disk.env()) as server:
        start = len(disk.calls())
        usual = ask(server, 1)[1]
        server.stop()
    whole = disk.files()
    assert len(whole) == 2

    for point in disk.points(start):
        with serving("--cache-dir", disk.folder, env=disk.env(point)) as server:
            if disk.kills:
                with suppress(
                    ConnectionError, http.client.IncompleteRead
                ):  # it may die before it has answered
                    ask(server, 1)
                assert server.process.wait(60) == -signal.SIGKILL and disk.files() == earlier
            else:
                assert ask(server, 1)[1] == usual
                wait_until(lambda: FULL in server.log.read_text())
                assert disk.files() == earlier and ask(server, 1)[1] == usual
                server.stop()
                assert disk.files("*") == whole
    with serving("--cache-dir", disk.folder) as server:
        assert (ask(server, 0), ask(server, 1)[1]) == ((259, kept), usual)


def test_a_log_on_a_full_disk_loses_only_its_own_lines(has_server, failing_disk, tmp_path):
    disk = Disk(failing_disk, tmp_path.resolve(), kills=False, has_tmpfile=True)
    log = disk.folder / "log"
    log.write_text("an earlier line\n")
    errors = tmp_path / "errors"
    # Call 0 opens it, and the lines of the start take one or two more.
    with serving("--log-file", log, env=disk.env(3), errors=errors, log=log) as server:
        wait_until(lambda: server.greedy(ids(3)) and FULL in errors.read_text())
        server.post("/tokenize", content="last")
        server.stop()
    assert errors.read_text() == f"suri: warning: {log}: cannot write: {FULL}\n"
    assert log.read_text().startswith("an earlier line\n")
    assert "\nsuri: POST '/tokenize': 200" in log.read_text()
