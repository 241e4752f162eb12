import base64
import os
import shutil

import pytest
from running import CHAT, MODELS, running, start_error, wait_until

VISION = MODELS.parent / "vision"
MODEL = "../vision/qwen2vl"
WIDE, TALL = (base64.b64encode((VISION / name).read_bytes()).decode() for name in ("wide.png", "tall.png"))
URL = f"data:image/png;base64,{WIDE}"
SHORT = {"max_tokens": 6, "temperature": 0, "ignore_eos": True}


def chat(*urls):
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"messages": [{"role": "user", "content": [*parts, {"type": "text", "text": "What?"}]}], **SHORT}


def scores(server, *urls):
    return server.post(CHAT, **chat(*urls), logprobs=True)["choices"][0]["logprobs"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("pictures")
    media = root / "media"
    (media / "inner").mkdir(parents=True)
    (root / "media-twin").mkdir()
    for path in ("media/inner/a chât.png", "outside.png", "media-twin/twin.png"):
        shutil.copy(VISION / "wide.png", root / path)
    (media / "near.png").symlink_to("inner/a chât.png")
    (media / "far.png").symlink_to(root / "outside.png")
    (media / "up").symlink_to(root)
    os.mkfifo(media / "pipe.png")
    return media


@pytest.fixture(scope="module")
def seeing(folder):
    with running("--media-path", folder, "--slot-save-path", folder.parent, model=MODEL) as started:
        yield started


def test_every_protocol_gives_the_same_prompt(seeing):
    reply = seeing.post(CHAT, **chat(URL))
    text, tokens = reply["choices"][0]["message"]["content"], reply["usage"]["prompt_tokens"]
    assert tokens > seeing.post(CHAT, **chat())["usage"]["prompt_tokens"]

    parts = [{"type": "input_image", "image_url": URL}, {"type": "input_text", "text": "What?"}]
    items = [{"role": "user", "content": parts}]
    response = seeing.post("/v1/responses", input=items, **SHORT)
    assert response["output"][0]["content"][0]["text"] == text
    assert seeing.post("/v1/responses/input_tokens", input=items)["input_tokens"] == tokens
    later = seeing.post("/v1/responses", input="And?", previous_response_id=response["id"], **SHORT)
    assert later["usage"]["input_tokens_details"]["cached_tokens"] >= tokens - 1

    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": WIDE}}
    messages = [{"role": "user", "content": [image, {"type": "text", "text": "What?"}]}]
    assert seeing.post("/v1/messages", messages=messages, **SHORT)["content"][0]["text"] == text
    assert seeing.post("/v1/messages/count_tokens", messages=messages)["input_tokens"] == tokens

    prompt = {
        "prompt_string": seeing.post("/apply-template", **chat(URL))["prompt"],
        "multimodal_data": [WIDE],
    }
    plain = seeing.post("/completion", prompt=prompt, **SHORT)
    assert (plain["content"], plain["timings"]["cache_n"]) == (text, tokens - 1)
    assert plain["prompt"].count("<__media__>") == 1
    echoed = seeing.post("/v1/completions", prompt=prompt, echo=True, **SHORT)
    assert echoed["choices"][0]["text"] == prompt["prompt_string"] + text


def test_a_tools_result_may_be_a_picture(seeing):
    def count(*content):
        call = {"type": "tool_use", "id": "call", "name": "look", "input": {}}
        result = {"type": "tool_result", "tool_use_id": "call", "content": content}
        turns = [("user", "Look"), ("assistant", [call]), ("user", [result])]
        messages = [{"role": role, "content": parts} for role, parts in turns]
        return seeing.post("/v1/messages/count_tokens", messages=messages)["input_tokens"]

    text = {"type": "text", "text": "Seen"}
    assert count(text, {"type": "image", "source": {"type": "base64", "data": WIDE}}) > count(text)


def test_base64_may_be_written_in_any_way(seeing):
    data = (VISION / "wide.png").read_bytes()
    expected = scores(seeing, URL)
    for text in (base64.encodebytes(data).decode(), base64.urlsafe_b64encode(data).decode().rstrip("=")):
        assert scores(seeing, f"DATA:image/jpeg;charset=x;Base64,{text}") == expected
    assert scores(seeing, f"data:;base64,{TALL}") != expected


def test_files_come_only_from_inside_the_folder(seeing, serve, folder):
    expected = scores(seeing, URL)
    for url in (
        "file://inner/a%20ch%C3%A2t.png",
        "file://inner/a chât.png",
        "near.png",
        f"file://{folder}/near.png",
    ):
        assert scores(seeing, url) == expected
    outside = ["../outside.png", "%2e%2e/outside.png", "far.png", "up/outside.png", f"{folder}-twin/twin.png"]
    for name in [
        *outside,
        f"{folder.parent}/outside.png",
        "pipe.png",
        "inner",
        "",
        "near.png%00",
        "none.png",
    ]:
        assert "messages[0].content[0]" in seeing.refusal(CHAT, chat(f"file://{name}"))
    closed = serve(model=MODEL)
    assert "--media-path" in closed.refusal(CHAT, chat(f"file://{folder}/near.png"))
    assert "not a folder" in start_error("--media-path", folder / "near.png")


def test_bad_pictures_name_their_field(seeing):
    for url, words in [
        (f"{seeing.url}/icon.svg", "no URL is fetched"),
        ("data:image/png,raw", "must have the form"),
        ("data:image/png;base64,a*b", "not Base64"),
        (URL[:200], "content[1]"),
    ]:
        message = seeing.refusal(CHAT, chat(URL, url))
        assert words in message and message.startswith("messages[0].content[1].image_url")
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    body = {"system": "Hi", "messages": [{"role": "user", "content": [image]}]}
    assert seeing.refusal("/v1/messages", body).startswith("messages[0].content[0].source.data")
    prompt = {"prompt_string": "<__media__>", "multimodal_data": [WIDE]}
    assert "<__media__>" in seeing.refusal("/completion", {"prompt": {**prompt, "prompt_string": "a"}})
    assert "no pictures" in seeing.refusal("/embedding", {"content": prompt})
    assert "echo" in seeing.refusal("/v1/completions", {"prompt": prompt, "echo": True, "logprobs": 1})
    assert "at most 1024" in seeing.refusal(CHAT, chat(*["near.png"] * 1025))
    assert seeing.ask(CHAT, chat(*["near.png"] * 1024), 400)["error"]["type"] == "exceed_context_size_error"


def test_the_queue_holds_only_so_many_pixels(serve):
    limits = ["--max-body", 1, "--image-min-tokens", 1400, "-np", 1, "--context-shift"]
    longer = ["--override-kv", "qwen2vl.context_length=int:16384", "-c", 16384]
    server = serve(*limits, *longer, "--metrics", model=MODEL)
    held = [server.send("/completion", {"prompt": "a", "ignore_eos": True})]
    wait_until(lambda: server.metrics()["llamacpp:requests_processing"] == 1)
    pictures = {"prompt_string": "<__media__>" * 8, "multimodal_data": [WIDE] * 8}
    body = {"prompt": [pictures] * 8, "n_predict": 1}  # 17 MiB once resized
    held.append(server.send("/completion", body))
    wait_until(lambda: server.metrics()["llamacpp:requests_deferred"] == 8)
    assert "too many pictures" in server.refusal("/completion", body, 429)
    held.pop().close()
    wait_until(lambda: server.metrics()["llamacpp:requests_deferred"] == 0)
    held.append(server.send("/completion", body))
    wait_until(lambda: server.metrics()["llamacpp:requests_deferred"] == 8)


def test_the_server_says_whether_it_sees(seeing, serve):
    assert seeing.ask("/props")["modalities"] == {"vision": True, "audio": False}
    assert "multimodal" in seeing.ask("/v1/models")["models"][0]["capabilities"]
    blind = serve(model=MODEL, env={"LLAMA_ARG_MMPROJ_AUTO": "0"})
    assert not blind.ask("/props")["modalities"]["vision"]
    assert blind.ask(CHAT, chat(URL), 400)["error"]["type"] == "not_supported_error"
    assert scores(blind) == scores(seeing)


def test_a_slot_is_saved_with_its_pictures(seeing, serve, folder):
    before = seeing.post(CHAT, **chat(URL), id_slot=3, logprobs=True)
    saved = seeing.post("/slots/3?action=save", filename="seen")["n_saved"]
    server = serve("--slot-save-path", folder.parent, model=MODEL)
    assert server.post("/slots/0?action=restore", filename="seen")["n_restored"] == saved
    after = server.post(CHAT, **chat(URL), logprobs=True)
    assert (after["timings"]["prompt_n"], after["choices"]) == (1, before["choices"])
