import json
import shutil

import pytest
from test_run import Terminal

REPLY = ["--temp", 0, "-n", 12, "--ignore-eos", "-t", 1]


@pytest.fixture
def vision(fixtures):
    return fixtures / "vision"


@pytest.fixture
def answer(suri, vision):
    return lambda *flags: suri.output("run", "-m", vision / "qwen2vl", *REPLY, *flags)


def test_pictures_go_first_or_at_their_markers(answer, vision, tmp_path):
    wide, tall = vision / "wide.png", vision / "tall.png"
    first = answer("--image", wide, "--image", tall, "-p", "What?")
    assert first == answer("--image", f"{wide},{tall}", "-p", "<__media__><__media__>What?")
    assert first != answer("-p", "What?")
    parts = [{"type": "text", "text": "Is"}, {"type": "image_url", "image_url": {"url": str(wide)}}]
    (tmp_path / "chat.json").write_text(json.dumps([{"role": "user", "content": parts}]))
    assert answer("--messages", tmp_path / "chat.json") == answer("--image", wide, "-p", "Is<__media__>")
    assert answer("-no-cnv", "--image", wide, "-p", "A") != answer("-no-cnv", "--image", tall, "-p", "A")


def test_a_chat_takes_a_dropped_file_and_keeps_its_bytes(suri, answer, vision, tmp_path):
    path = shutil.copy(vision / "wide.png", tmp_path / "my cat.png")
    terminal = Terminal([suri.path, "run", "-m", vision / "qwen2vl", *REPLY], tmp_path / "out")
    terminal.send("/image missing.png\r")
    terminal.send(f"/image '{path}' \r")
    path.unlink()
    assert terminal.send("What?\r") == answer("--image", vision / "wide.png", "-p", "What?")
    assert terminal.send("And?\r") != ""
    assert terminal.close() == 0


def test_the_encoder_is_planned_unless_it_is_left_out(suri, vision):
    def planned(*flags):
        return json.loads(suri.output("plan", "--json", "-m", vision / "smolvlm", *flags))["devices"][0][
            "vision"
        ]

    assert planned() == planned("--no-mmproj", "--mmproj", vision / "smolvlm") > planned("--no-mmproj") == 0


def test_an_encoder_that_is_refused_leaves_the_text(suri, vision, tmp_path):
    folder = shutil.copytree(vision / "smolvlm", tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config["vision_config"]["hidden_act"] = "unheard_of"
    (folder / "config.json").write_text(json.dumps(config))
    done = suri.run("plan", "-m", folder)
    assert done.returncode == 0 and b"will read no pictures" in done.stderr
    assert "unheard_of" in suri.error("plan", "-m", folder, "--mmproj", folder)


def test_bad_values_are_named(suri, vision):
    wide = vision / "wide.png"
    for flags, words in [
        (["--image", "missing.png"], "missing.png"),
        (["--image", vision / "smolvlm/config.json"], "config.json"),
        (["--image", wide, "--no-mmproj"], "--mmproj"),
        (["--image", wide, "-p", "<__media__><__media__>"], "more <__media__>"),
        (["--image", wide, "--image-min-tokens", 9, "--image-max-tokens", 8], "tokens of a picture"),
    ]:
        assert words in suri.error("run", "-m", vision / "smolvlm", "-p", "Hi", *flags)


def test_a_size_that_the_encoder_cannot_give_is_an_error(suri, fixtures):
    model = fixtures / "vision/qwen2vl"
    assert "limit of 16384" in suri.error("plan", "-m", model, "--image-max-tokens", 20000)
