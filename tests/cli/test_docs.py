"""The docs' links lead somewhere, and their commands run, on tiny models under the names on the pages."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from mock_hub import MockHub

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
NEEDS_MORE = ("-ts 3,1", "--ranks", "range 10 20")  # two cards, or more layers

COPIES = {
    "SmolLM2-135M-Instruct": "models/qwen2",
    "SmolVLM-256M-Instruct": "vision/smolvlm",
    "pirate.gguf": "adapters/llama.gguf",
    "second.gguf": "adapters/llama-embedding.gguf",
    "peft-folder": "adapters/llama-second",
    "ids.txt": "models/ids.txt",
    "my.jinja": "vision/llava/chat_template.jinja",
    "photo.jpg": "images/rgb.jpg",
    **dict.fromkeys(["a.png", "b.png", "sign.png"], "vision/wide.png"),
}
CONVERTED = {
    **dict.fromkeys(["model.gguf", "MODEL", "large.gguf", "small.gguf", "llama-2.gguf"], "models/llama"),
    "moe.gguf": "models/qwen3moe",
    "gemma-3-4b-it-Q4_K_M.gguf": "vision/gemma3",
}
REPOSITORIES = {
    "SmolVLM": "vision/smolvlm",
    "cross-encoder/": "models/bert-reranker",
    "sentence-transformers/": "models/bert",
    "flan-t5": "models/flan",
    "SmolLM": "models/qwen2",
    "OWNER/NAME ": "models/llama",
}


def commands_of(page):
    commands = []
    language = None
    for line in page.read_text().splitlines():
        if line.startswith("```"):
            language = line[3:] if language is None else None
        elif language in ("sh", "console") or (language is None and line.startswith("    ")):
            command = line.strip().removeprefix("$ ").removeprefix("build/")
            if command.startswith(("suri ", "echo ", "curl ")) and not any(s in command for s in NEEDS_MORE):
                commands.append(command)
    return commands


@pytest.fixture(scope="module")
def stand_ins(suri, fixtures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    for name, source in COPIES.items():
        (shutil.copytree if (fixtures / source).is_dir() else shutil.copy)(fixtures / source, folder / name)
    for name, source in CONVERTED.items():
        suri.output("convert", fixtures / source, folder / name)
    for name in ("mmproj.gguf", "mmproj-gemma-3-4b-it-F16.gguf"):
        suri.output("convert", fixtures / "vision/gemma3", folder / name, "--mmproj")
    for name in ("notes", "lines", "edit-this", "long-prompt"):
        (folder / f"{name}.txt").write_text("Owls sleep by day.\nThe tide is out.\n")
    for name in ("varied", "other"):
        (folder / f"{name}.txt").write_text("The tide is out. " * 70)
    (folder / "chess.gbnf").write_text('root ::= "1. " [a-h] [34]\n')
    return folder


def repository_for(command, fixtures, folder):
    for part, source in REPOSITORIES.items():
        if part in command:
            return {path.name: path.read_bytes() for path in (fixtures / source).iterdir()}
    return dict.fromkeys(["NAME-Q8_0.gguf", "folder/model.gguf"], (folder / "model.gguf").read_bytes())


def start_server(command, stack, **options):
    process = stack.enter_context(
        subprocess.Popen(f"exec {command}", shell=True, stderr=subprocess.PIPE, text=True, **options)
    )
    stack.callback(process.kill)
    log = ""
    while not (found := re.search(r"listening on \S+:(\d+)", log)):
        line = process.stderr.readline()
        assert line, f"{command}\n{log}"
        log += line
    return found[1]


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_commands_run(suri, fixtures, stand_ins, tmp_path, page):
    folder = Path(shutil.copytree(stand_ins, tmp_path / "work"))
    commands = commands_of(page)
    if commands[0].startswith("curl"):
        commands.insert(0, "suri serve -m model.gguf --lora pirate.gguf")
    with ExitStack() as stack:
        hub = stack.enter_context(MockHub())
        variables = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hub"), "no_proxy": "*"}
        variables |= {"HF_HUB_CACHE": str(tmp_path / "hub/hub"), "LLAMA_ARG_PORT": "0"}
        options = {"cwd": folder, "env": os.environ | variables}
        port = None
        for written in commands:
            hub.files = repository_for(written, fixtures, folder)
            # A random model never stops, a tiny one fills one shard, and a projector fits only its own.
            command = written.replace("suri run ", "suri run -n 2 ").replace(
                "suri serve ", "suri serve -n 2 "
            )
            command = command.replace("model.gguf --mmproj", "gemma-3-4b-it-Q4_K_M.gguf --mmproj")
            command = command.replace("-of-00003", "-of-00001")
            command = command.replace("curl localhost:8080", f"curl -sSf localhost:{port}")
            command = re.sub(r"^suri", lambda _: shlex.quote(suri.path), command)
            if written.startswith("suri serve"):
                port = start_server(command, stack, **options)
                continue
            done = subprocess.run(
                command, shell=True, input=b"Hello", capture_output=True, timeout=300, **options
            )
            assert done.returncode == 0, f"{written}\n{done.stderr.decode()}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, *ROOT.glob("bindings/*/README.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if page.name != "README.md" and f"{page.name})" not in readme] == []
