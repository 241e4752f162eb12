import pytest

import suri
from support import GREEDY, MODELS, load

VISION = MODELS.parent / "vision"
WIDE, TALL = VISION / "wide.png", VISION / "tall.png"


def ask(model, part):
    return model.chat(
        [{"role": "user", "content": [part, {"type": "text", "text": "What?"}]}], n_probs=1, **GREEDY
    )


def test_a_picture_from_a_path_or_from_bytes():
    with load(VISION / "gemma3") as model:
        assert model.info.vision
        wide = ask(model, suri.image_part(WIDE))
        assert ask(model, suri.image_part(WIDE.read_bytes())).logprobs == wide.logprobs
        assert ask(model, suri.image_part(str(TALL))).logprobs != wide.logprobs
        url = suri.image_part(WIDE)["image_url"]["url"]
        replies = [
            model.complete("<__media__>What?", images=[image], n_probs=1, **GREEDY).logprobs
            for image in (WIDE, WIDE.read_bytes(), url, TALL)
        ]
        assert replies[0] == replies[1] == replies[2] != replies[3]
        with pytest.raises(ValueError, match="PNG"):
            ask(model, suri.image_part(b"only text"))


def test_a_url_names_a_file_only_where_that_is_allowed():
    part = {"type": "image_url", "image_url": {"url": "wide.png"}}
    with load(VISION / "gemma3") as model, pytest.raises((ValueError, suri.Error)):
        ask(model, part)
    with load(VISION / "gemma3", image_folder=VISION) as model:
        assert ask(model, part).logprobs == ask(model, suri.image_part(WIDE)).logprobs


def test_the_encoder_is_optional(model):
    assert not model.info.vision
    with load(VISION / "gemma3", vision=False) as blind:
        assert not blind.info.vision
    with pytest.raises(OSError, match="missing"):
        load(projector=VISION / "missing.gguf")
