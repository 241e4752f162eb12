"""Pictures: a real SmolVLM against transformers, and llama.cpp on the projectors that convert writes."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import snapshot_download
from llama_programs import F32_CACHE
from PIL import Image, ImageDraw, ImageFont
from safetensors.torch import load_file, save_file

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "vision"
QUESTION = "What does the picture show?"
CHAT = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": QUESTION}]}]
LIKELIEST = 10
SIZES = 20
ONE_LETTER = 'root ::= "a"'  # a random model may end at once, or write half a character


@contextmanager
def serving(*command):
    """The address of a server on a free loopback port, once it is ready."""
    with tempfile.NamedTemporaryFile("w+") as log:
        flags = [*map(str, command), "--host", "127.0.0.1", "--port", "0"]
        with subprocess.Popen(flags, stdout=log, stderr=log) as process:
            try:
                deadline = time.monotonic() + 120
                while not (found := re.search(r"listening on (http\S+)\n", Path(log.name).read_text())):
                    assert process.poll() is None, Path(log.name).read_text()[-2000:]
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
                yield found[1]
            finally:
                process.kill()


def ask(url, picture, tokens, before="", after=QUESTION, **fields):
    """A greedy reply, with the likeliest tokens in each place."""
    file = io.BytesIO()
    picture.save(file, "PNG")
    address = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    parts = [{"type": "image_url", "image_url": {"url": address}}, {"type": "text", "text": after}]
    content = [{"type": "text", "text": before}, *parts] if before else parts
    body = {"messages": [{"role": "user", "content": content}], "max_tokens": tokens, "temperature": 0}
    data = json.dumps(body | {"logprobs": True, "top_logprobs": LIKELIEST} | fields).encode()
    request = urllib.request.Request(f"{url}/v1/chat/completions", data, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=600) as response:
        return json.load(response)


def top_logprobs(reply):
    places = reply["choices"][0]["logprobs"]["content"]
    return torch.tensor([[entry["logprob"] for entry in place["top_logprobs"]] for place in places])


@pytest.fixture(scope="module")
def smolvlm():
    return Path(snapshot_download(SMOLVLM, allow_patterns=["*.json", "model.safetensors"]))


@pytest.fixture(scope="module")
def sign():
    picture = Image.new("RGB", (620, 300), "white")
    draw = ImageDraw.Draw(picture)
    draw.ellipse((30, 50, 230, 250), "red")
    draw.text((270, 90), "OWLS", "black", ImageFont.load_default(110))
    return picture


def test_smolvlm_replies_as_in_transformers(suri, smolvlm, sign, report):
    """Two tiles and the view of the whole."""
    tokens = 12
    processor = transformers.AutoProcessor.from_pretrained(smolvlm)
    processor.image_processor = transformers.Idefics3ImageProcessorPil.from_pretrained(
        smolvlm, size={"longest_edge": 1024}
    )
    prompt = processor.apply_chat_template(CHAT, add_generation_prompt=True)
    inputs = processor(text=prompt, images=[sign], return_tensors="pt")
    network = transformers.AutoModelForImageTextToText.from_pretrained(smolvlm, dtype=torch.float32)
    output = network.generate(
        **inputs, do_sample=False, max_new_tokens=tokens, output_logits=True, return_dict_in_generate=True
    )
    expected = torch.cat(output.logits).log_softmax(-1).topk(LIKELIEST).values
    length = inputs["input_ids"].shape[1]
    text = processor.decode(output.sequences[0, length:], skip_special_tokens=True)

    with serving(suri.path, "serve", "-m", smolvlm, "--image-max-tokens", 3 * 64, *F32_CACHE) as url:
        reply = ask(url, sign, tokens)
    found = top_logprobs(reply)
    worst = (found - expected[: len(found)]).abs().max().item()
    report(f"SmolVLM-256M: {length} prompt tokens; log-probabilities within {worst:.1e}; {text!r}")
    assert reply["usage"]["prompt_tokens"] == length
    assert reply["choices"][0]["message"]["content"].strip() == text.strip()
    assert worst < 0.01  # the encoder's keys and values are F16


@pytest.mark.parametrize("name", ["llava", "smolvlm", "gemma3", "qwen2vl", "qwen3vl", "qwen35"])
def test_pictures_of_random_sizes_are_read_as_in_transformers(suri, name):
    processor = transformers.AutoProcessor.from_pretrained(FIXTURES / name)
    processor.image_processor = transformers.AutoImageProcessor.from_pretrained(
        FIXTURES / name, backend="pil"
    )
    network = transformers.AutoModelForImageTextToText.from_pretrained(FIXTURES / name, dtype=torch.float32)
    prompt = processor.apply_chat_template(CHAT, add_generation_prompt=True)
    random = np.random.default_rng(1)
    with serving(suri.path, "serve", "-m", FIXTURES / name, "-t", 1) as url:
        for width, height in random.integers(12, 130, (SIZES, 2)):
            picture = Image.fromarray(random.integers(0, 256, (height, width, 3), dtype=np.uint8))
            inputs = processor(text=prompt, images=[picture], return_tensors="pt")
            with torch.no_grad():
                expected = network(**inputs).logits[:, -1].log_softmax(-1).topk(LIKELIEST).values
            reply = ask(url, picture, 1, grammar=ONE_LETTER)
            assert reply["usage"]["prompt_tokens"] == inputs["input_ids"].shape[1], (width, height)
            assert (top_logprobs(reply) - expected).abs().max() < 0.02, (width, height)


def avoid_known_differences(name, folder):
    """Changes a copy of a fixture, and gives a picture that neither program resizes."""
    config = json.loads((folder / "config.json").read_text())
    weights = load_file(folder / "model.safetensors")
    picture = Image.open(FIXTURES / "wide.png").crop((0, 0, 72, 40) if name == "qwen2vl" else (0, 0, 24, 24))
    config["text_config"]["rms_norm_eps"] = 1e-6  # llama.cpp's Qwen2-VL follows no other
    if name.startswith("qwen3"):  # it stretches the table of places differently
        weights["model.visual.pos_embed.weight"] = weights["model.visual.pos_embed.weight"][:36].clone()
    if name.startswith("qwen3vl"):  # it does not turn the pairs that are left over
        config["text_config"]["rope_parameters"]["mrope_section"] = [3, 3, 2]
    if name == "llava":  # it puts the class embedding last, so that and all the patches must be alike
        picture = Image.fromarray(np.tile(np.array(picture)[3:7, 3:7], (6, 6, 1)))
        patch = transformers.CLIPImageProcessorPil.from_pretrained(folder)(picture, return_tensors="pt")
        kernel = weights["vision_tower.embeddings.patch_embedding.weight"].float()
        embedded = (kernel * patch["pixel_values"][:, :, :4, :4]).sum((1, 2, 3))
        weights["vision_tower.embeddings.class_embedding"] = embedded
    if name == "smolvlm":  # it needs a token for two line breaks, and resizes the view of the whole
        tokens = folder / "tokenizer.json"
        tokens.write_text(tokens.read_text().replace("<end_of_utterance>", "\\n\\n"))
        (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": "<|im_end|>"}))
        picture = Image.new("RGB", (72, 48), "orange")
    (folder / "config.json").write_text(json.dumps(config))
    save_file(weights, folder / "model.safetensors")
    return picture


@pytest.mark.parametrize("name", ["llava", "smolvlm", "gemma3", "qwen2vl", "qwen3vl", "qwen3vlmoe", "qwen35"])
def test_llama_cpp_computes_the_same_from_a_converted_projector(suri, tmp_path, name):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "folder")
    picture = avoid_known_differences(name, folder)
    model, projector = tmp_path / "m.gguf", tmp_path / "mmproj.gguf"
    suri.output("convert", folder, model, "--outtype", "f32")
    suri.output("convert", folder, projector, "--mmproj", "--outtype", "f32")

    flags = ("-m", model, "--mmproj", projector, "-c", 512, "-t", 1)
    flags += ("--image-min-tokens", 8, "--image-max-tokens", 64) if name.startswith("qwen") else ()
    breaks = "\n\n" if name == "gemma3" else ""  # which llama.cpp leaves out
    with serving(suri.path, "serve", *flags) as url:
        ours = ask(url, picture, 1, grammar=ONE_LETTER)
    program = shutil.which("llama-server", path=os.environ.get("LLAMA_CPP_BIN"))
    with serving(program, *flags, "-dev", "none", "--no-warmup") as url:
        theirs = ask(url, picture, 1, breaks, breaks + QUESTION, grammar=ONE_LETTER)
    assert ours["usage"]["prompt_tokens"] == theirs["usage"]["prompt_tokens"]
    assert (top_logprobs(ours) - top_logprobs(theirs)).abs().max() < 0.02  # it takes GELU from an F16 table
