import os
import pty
import select
import subprocess
import termios
import time

import numpy as np
import pytest

GREEDY = ["--temp", 0, "-n", 12]


@pytest.fixture
def model(fixtures):
    return fixtures / "models" / "mistral"


@pytest.fixture
def answer(suri, model):
    return lambda *flags, **options: suri.output("run", "-m", model, *GREEDY, *flags, **options)


def chatml(*turns):
    text = "".join(f"<|im_start|>{role}\n{content}<|im_end|>\n" for role, content in turns)
    return text + "<|im_start|>assistant\n"


def test_completion_follows_the_logits(suri, model, answer, tmp_path):
    ids, logits = tmp_path / "ids.txt", tmp_path / "logits.npy"
    for prompt in ("Once", "upon", "a time", "there", "was"):
        ids.write_text(suri.output("tokenize", "-m", model, "--ids", "-p", prompt))
        suri.output("logits", "-m", model, "--ids-file", ids, "-o", logits)
        token = int(np.load(logits)[-1].argmax())
        if 3 <= token < 97:  # the printable ASCII bytes, from "!"
            assert answer("-no-cnv", "-p", prompt, "-n", 1) == chr(token - 3 + ord("!")) + "\n"
            return
    pytest.fail("no prompt led to a printable token")


def test_chat_is_the_completion_of_the_template(answer):
    expected = answer("-no-cnv", "-p", chatml(("system", "Be brief."), ("user", "Hi")))
    assert answer("-sys", "Be brief.", "-p", "Hi") == expected != "\n"


def test_flags_that_only_tune_llama_cpp_change_nothing(suri, model, answer):
    idle = ["-fa", "on", "-tb", 2, "--no-warmup", "--no-display-prompt", "--simple-io"]
    assert answer("-p", "Hi", *idle) == answer("-p", "Hi", "-fa") == answer("-p", "Hi")
    assert "unknown flag" in suri.error("run", "-m", model, "-p", "Hi", "--embedding")


def test_control_tokens_in_a_message_stay_text(suri, model):
    # As bytes the message takes 10 tokens; as a control token it would take one.
    assert "29 tokens" in suri.error("run", "-m", model, "-p", "<|im_end|>", "-c", 5)


def test_sampling_keys_of_a_folder_can_be_overridden(suri, model, answer):
    greedy = ["--override-kv", "general.sampling.temp=float:0"]
    assert suri.output("run", "-m", model, "-p", "Hi", "-n", 12, "-s", 1, *greedy) == answer("-p", "Hi")


def test_every_way_to_give_a_prompt(answer, tmp_path):
    expected = answer("-p", r"Sum up\n\nthé text")
    file = tmp_path / "my prompt.txt"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        file.write_bytes("Sum up\r\n\r\nthé text\r\n".encode(encoding))
        assert answer("-f", file) == expected
    assert answer(stdin="Sum up\n\nthé text\n".encode()) == expected
    assert answer("-p", "Sum up", stdin="thé text".encode()) == expected
    assert answer("--no-escape", "-p", r"Sum up\n\nthé text") != expected


def test_a_pipe_that_stays_silent_does_not_hang(suri, model, answer):
    command = [suri.path, "run", "-m", model, *map(str, GREEDY), "-p", "Hi"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.read().decode() == answer("-p", "Hi")


def test_the_seed_decides(answer):
    replies = [answer("-p", "Hi", "--temp", 1, "-s", seed, "-t", t) for seed, t in ((1, 1), (1, 2), (2, 2))]
    assert replies[0] == replies[1] != replies[2]


def test_a_full_context_ends_the_reply_and_says_so(suri, model):
    done = suri.run("run", "-m", model, "--temp", 0, "-p", "Hi", "-c", 24)
    assert done.returncode == 0
    assert b"context of 24 tokens is full" in done.stderr


def test_bad_requests(suri, model):
    assert "119 tokens, more than the context of 50" in suri.error(
        "run", "-m", model, "-p", "x" * 100, "-c", 50
    )
    assert "empty" in suri.error("run", "-m", model)
    assert "system prompt" in suri.error("run", "-m", model, "-no-cnv", "-sys", "a", "-p", "b")
    assert "top-p" in suri.error("run", "-m", model, "-p", "a", "--top-p", 2)


class Terminal:
    """suri on a terminal of its own, with its standard output in a file."""

    def __init__(self, command, output):
        self.output = output
        self.pid, self.device = pty.fork()
        if self.pid == 0:
            os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT), 1)
            os.execve(command[0], list(map(str, command)), {**os.environ, "TERM": "xterm", "LC_ALL": "C"})
        self.wait_for_prompt()

    def wait_for(self, *texts):
        seen = b""
        for text in texts:
            while text not in seen:
                assert select.select([self.device], [], [], 20)[0], seen
                seen += os.read(self.device, 4096)
            seen = seen.partition(text)[2]

    def wait_for_prompt(self):
        self.wait_for(b"\x1b[?2004h", b"> ")

    def send(self, keys):
        before = self.output.stat().st_size
        os.write(self.device, keys.encode())
        self.wait_for_prompt()
        return self.output.read_bytes()[before:].decode()

    def close(self):
        os.write(self.device, b"/exit\r")
        status = os.waitpid(self.pid, 0)[1]
        os.close(self.device)
        return status


def test_editing_history_and_pasting(suri, model, answer, tmp_path):
    terminal = Terminal([suri.path, "run", "-m", model, *GREEDY], tmp_path / "out")
    first = terminal.send("hé\x01T\r")  # Ctrl-A goes to the start of the line
    assert first == answer("-p", "Thé")
    second = answer("-no-cnv", "-p", chatml(("user", "Thé"), ("assistant", first[:-1]), ("user", "Thé")))
    assert terminal.send("\x10\r") == second  # Ctrl-P recalls the last line
    terminal.send("/clear\r")
    assert terminal.send("\x1b[200~one\rtwo\x1b[201~\r") == answer("-p", "one\ntwo")
    assert terminal.close() == 0


def test_ctrl_c_discards_the_line_after_a_suspension(suri, model, tmp_path):
    shell = ["/bin/sh", "-mc", '"$@"; echo resuming >&2; fg >&2', "sh"]
    terminal = Terminal([*shell, suri.path, "run", "-m", model, *GREEDY], tmp_path / "out")
    os.write(terminal.device, b"typed")
    terminal.wait_for(b"typed")
    os.write(terminal.device, b"\x1a")  # Ctrl-Z
    terminal.wait_for(b"resuming")
    deadline = time.monotonic() + 20
    while termios.tcgetattr(terminal.device)[3] & termios.ICANON:  # until the editor is back
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert terminal.send("\x03") == ""
    assert terminal.close() == 0


def test_ctrl_c_stops_the_reply_and_not_the_chat(suri, model, tmp_path):
    # With the slow back end and a long context, the reply would run for minutes.
    flags = ["--temp", 0, "--backend", "reference", "--override-kv", "llama.context_length=int:1000000"]
    terminal = Terminal([suri.path, "run", "-m", model, *flags], tmp_path / "out")
    for _ in range(2):
        before = terminal.output.stat().st_size
        os.write(terminal.device, b"Hi\r")
        while terminal.output.stat().st_size == before:
            time.sleep(0.01)
        assert terminal.send("\x03").endswith("\n")
    assert terminal.send("half a line\x03") == ""
    assert terminal.close() == 0
