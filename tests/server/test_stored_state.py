"""Slots' files and the cache folder."""

import os
import shutil

import pytest
from running import CHAT, MODELS, ids, wait_until

KINDS = ["llama", "gemma3", "granitehybrid"]


def entries(folder):
    return sorted(folder.glob("*.suri-prefix"))


@pytest.mark.parametrize("model", KINDS)
def test_a_slot_is_saved_restored_and_erased(serve, tmp_path, model):
    server = serve("--slot-save-path", tmp_path, "-np", 1, model=model)
    before = server.greedy(ids(300), id_slot=5)
    server.greedy(ids(50, 1))
    assert server.post("/slots/5?action=save", filename="mon état")["n_saved"] == 303
    assert server.post("/slots/5?action=erase")["n_erased"] == 303
    assert server.greedy(ids(300))["timings"]["cache_n"] == 0

    server = serve("--slot-save-path", tmp_path, model=model)
    assert server.post("/slots/0?action=restore", filename="mon état")["n_restored"] == 303
    after = server.greedy(ids(300))
    assert (after["timings"]["prompt_n"], after["id_slot"]) == (1, 0)
    assert after["completion_probabilities"] == before["completion_probabilities"]


def test_a_slots_file_stays_in_its_folder(serve, tmp_path):
    folder = tmp_path / "slots"
    folder.mkdir()
    (tmp_path / "outside").write_text("mine")
    (folder / "link").symlink_to(tmp_path / "outside")
    (folder / "junk").write_text("junk")
    server = serve("--slot-save-path", folder)
    server.greedy(ids(9), id_slot=0)
    for action in ("save", "restore"):
        for name in ("../outside", str(tmp_path / "outside"), "..", "", "a\0b", "link", "a" * 300):
            assert "filename" in server.refusal(f"/slots/0?action={action}", {"filename": name})
    assert (tmp_path / "outside").read_text() == "mine"
    error = server.ask("/slots/0?action=restore", {"filename": "junk"}, 400)["error"]
    assert (error["param"], error["message"]) == ("filename", "filename: not a state file of suri")
    assert "no file" in server.refusal("/slots/0?action=restore", {"filename": "none"})


def test_a_slot_can_be_saved_empty_evicted_or_beside_its_twin(serve, tmp_path):
    server = serve("--slot-save-path", tmp_path, "-c", 512)
    assert server.post("/slots/0?action=save", filename="empty")["n_saved"] == 0
    assert server.post("/slots/0?action=restore", filename="empty")["n_restored"] == 0
    for slot in (0, 1):
        server.greedy(ids(300), id_slot=slot)
    server.post("/slots/0?action=erase")
    assert server.post("/slots/1?action=save", filename="twin")["n_saved"] == 303
    server.greedy(ids(500, 1))
    assert server.post("/slots/1?action=save", filename="evicted")["n_saved"] == 300


@pytest.mark.parametrize("model", KINDS)
def test_a_system_prompt_survives_a_kill(serve, tmp_path, model):
    def ask(server, question):
        messages = [{"role": "system", "content": "Be brief. " * 60}, {"role": "user", "content": question}]
        return server.post(CHAT, messages=messages, max_tokens=5, temperature=0, logprobs=True)

    folder = tmp_path / "a new földer"
    first = serve("--cache-dir", folder, model=model)
    ask(first, "Name a river.")
    expected = ask(first, "Which bird flies furthest?")
    wait_until(lambda: entries(folder))
    assert folder.stat().st_mode & 0o077 == 0

    reply = ask(serve("--cache-dir", folder, model=model), "Which bird flies furthest?")
    assert reply["timings"]["cache_n"] > 600 and reply["choices"] == expected["choices"]
    assert len(entries(folder)) == 1


def test_the_folder_keeps_the_latest_within_its_budget(serve, tmp_path):
    (tmp_path / "notes.txt").write_bytes(os.urandom(2 << 20))
    flags = ["--cache-dir", tmp_path, "--cache-dir-size", 1]
    server = serve(*flags)
    seen = set()
    for seed in range(12):
        server.greedy(ids(700, seed))
        seen |= wait_until(lambda seen=seen: set(entries(tmp_path)) - seen)
    server.stop()
    assert sum(path.stat().st_size for path in entries(tmp_path)) <= 1 << 20
    assert (tmp_path / "notes.txt").exists()
    server = serve(*flags)
    assert [server.greedy(ids(700, seed))["timings"]["cache_n"] for seed in (11, 0)] == [699, 0]


def test_a_damaged_entry_or_another_models_is_not_used(serve, tmp_path):
    server = serve("--cache-dir", tmp_path)
    expected = server.greedy(ids(400))
    server.stop()
    (entry,) = entries(tmp_path)
    assert serve("--cache-dir", tmp_path, model="qwen3").greedy(ids(400))["timings"]["cache_n"] == 0
    entry.write_bytes(entry.read_bytes()[:-99] + bytes(99))
    server = serve("--cache-dir", tmp_path)
    reply = server.greedy(ids(400))
    assert (reply["timings"]["cache_n"], reply["tokens"]) == (0, expected["tokens"])
    wait_until(lambda: "damaged" in server.log.read_text())


@pytest.mark.parametrize("version", [1, 2])
def test_an_entry_of_each_version_is_used(serve, tmp_path, version):
    folder = shutil.copytree(MODELS.parent / f"states/cache-folder.v{version}", tmp_path / "cache")
    server = serve("--cache-dir", folder, model="granitehybrid")
    resumed, read = server.greedy(ids(260)), server.greedy(ids(260), cache_prompt=False)
    assert (resumed["timings"]["cache_n"], resumed["tokens"]) == (259, read["tokens"])
