import asyncio
import gc
import math

import numpy as np
import pytest

import suri
from support import GREEDY, MODELS, load

ADAPTERS = MODELS.parent / "adapters"
PROMPT = [int(word) for word in (MODELS / "ids.txt").read_text().split()[:10]]


@pytest.fixture
def exact():
    with load(key_type="f32", value_type="f32") as loaded:
        yield loaded


def assert_predicts(reply, name):
    logits = np.load(ADAPTERS / name)[0].astype(float)
    best = reply.logprobs[0].top[0]
    assert best.id == logits.argmax()
    assert best.logprob == pytest.approx(logits.max() - np.log(np.exp(logits).sum()), abs=1e-4)


def test_each_call_chooses_its_own(exact):
    first, second = exact.load_lora(ADAPTERS / "llama.gguf"), exact.load_lora(str(ADAPTERS / "llama-second"))
    vector = exact.load_control_vector(ADAPTERS / "control.gguf", layers=(1, 1))
    for adapters, name in [
        ([first], "llama/logits.npy"),
        ({first: 0.5, second: -2}, "llama-mix.npy"),
        ({vector: 1.5}, "control-llama.npy"),
    ]:
        assert_predicts(exact.complete(PROMPT, adapters=adapters, n_probs=1, **GREEDY), name)
    assert not np.array_equal(
        exact.embed("a", pooling="last", adapters=[first]), exact.embed("a", pooling="last")
    )


def test_defaults_outlive_their_objects_and_can_be_replaced(exact):
    plain = exact.complete(PROMPT, **GREEDY).tokens
    exact.set_adapters([exact.load_lora(ADAPTERS / "llama")])
    gc.collect()
    assert_predicts(exact.complete(PROMPT, n_probs=1, **GREEDY), "llama/logits.npy")
    assert exact.complete(PROMPT, adapters=[], **GREEDY).tokens == plain
    exact.set_adapters([])
    assert exact.complete(PROMPT, **GREEDY).tokens == plain


def test_a_stream_that_has_not_started_keeps_its_adapters(exact):
    async def run():
        stream = exact.astream_complete(
            PROMPT, adapters=[await exact.aload_lora(ADAPTERS / "llama")], n_probs=1, **GREEDY
        )
        gc.collect()
        return await stream.result()

    assert_predicts(asyncio.run(run()), "llama/logits.npy")


def test_a_reranker_takes_them(reranker):
    vector = reranker.load_control_vector(ADAPTERS / "control.gguf")
    assert reranker.rerank("a", ["b"], adapters=[vector]) != reranker.rerank("a", ["b"])


def test_refusals(exact, model):
    own, foreign = exact.load_lora(ADAPTERS / "llama"), model.load_lora(ADAPTERS / "llama")
    with pytest.raises(ValueError, match="another model"):
        exact.chat("a", adapters=[foreign])
    with pytest.raises(ValueError, match="adapters: nan"):
        exact.set_adapters({own: math.nan})
    with pytest.raises(suri.FormatError, match=r"tensor 'blk\.0\..* another model"):
        exact.load_lora(ADAPTERS / "qwen2.gguf")
    with pytest.raises(FileNotFoundError):
        exact.load_lora(ADAPTERS / "missing")
    with pytest.raises(ValueError, match="pair"):
        exact.load_control_vector(ADAPTERS / "control.gguf", layers=range(1, 3))
    with pytest.raises(ValueError, match="from 5 to 9"):
        exact.load_control_vector(ADAPTERS / "control.gguf", layers=(5, 9))
