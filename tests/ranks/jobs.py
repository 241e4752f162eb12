"""Jobs of several ranks."""

import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from running import MODELS, SURI, Server

FIXTURES = MODELS.parent
IDS = MODELS / "ids.txt"


def launcher(transport="vader"):
    local = (
        f"--mca pml ob1 --mca btl self,{transport} --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
    )
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", *local.split()]


def command(ranks, *words, transport="vader"):
    start = [] if ranks == 1 else [*launcher(transport), "-n", ranks]
    return [str(word) for word in (*start, SURI, *words, "-t", 1)]


def finish(words):
    return subprocess.run(list(map(str, words)), stdin=subprocess.DEVNULL, capture_output=True, timeout=60)


def output(ranks, *words, **options):
    done = finish(command(ranks, *words, **options))
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def ranks_of(server):
    """Their process ids, in order."""
    launched = server.process.pid
    children = Path(f"/proc/{launched}/task/{launched}/children").read_text().split()

    def rank(pid):
        variables = Path(f"/proc/{pid}/environ").read_text().split("\0")
        return next(entry for entry in variables if entry.startswith("OMPI_COMM_WORLD_RANK="))

    return sorted(map(int, children), key=rank)


@contextmanager
def served(ranks, model, *flags):
    with tempfile.NamedTemporaryFile() as log:
        words = command(ranks, "serve", "-m", FIXTURES / model, "--port", 0, *flags)
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=log)
        pids = []
        try:
            server = Server(process, Path(log.name))
            pids = ranks_of(server) if ranks > 1 else []
            yield server
        finally:
            for pid in pids if process.poll() is None else []:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            process.terminate()
            process.wait()
