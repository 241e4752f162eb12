import logging
import shutil
import threading
from importlib import metadata

import pytest

import suri
from support import GREEDY, LLAMA, load


def test_facts(bert, reranker):
    with load(context=256, parallel=3) as model:
        info = model.info
    assert (info.architecture, info.vocabulary, info.width, info.trained_context) == ("llama", 259, 32, 512)
    assert (info.context, info.parallel, info.threads, info.eos_token) == (256, 3, 1, 2)
    assert "<|im_start|>" in info.chat_template and info.memory > info.parameters > 0
    assert info.generates and not bert.info.generates and reranker.info.reranks
    assert suri.__version__ == metadata.version("suri")


def test_tokens(model):
    text = "naïve\0 😀<|im_end|>"
    tokens = model.tokenize(text)
    assert tokens[-1] == 2 and 2 not in model.tokenize(text, parse_special=False)
    assert model.detokenize(tokens) == text
    assert model.detokenize(tokens, skip_special_tokens=True) == "naïve\0 😀"
    assert model.detokenize(model.tokenize("é")[:1]) == "\ufffd"
    assert (model.tokenize(""), model.detokenize([])) == ([], "")
    assert model.detokenize(model.tokenize("long " * 30_000)) == "long " * 30_000


def test_special_tokens_can_be_added(bert):
    assert bert.tokenize("a", add_special=True)[1:-1] == bert.tokenize("a")


def test_load_options_count():
    def logprob(path=LLAMA, **options):
        with load(path, **options) as model:
            return model.chat("Hello", n_probs=1, **GREEDY).logprobs[0].top[0].logprob

    plain = logprob()
    assert logprob(mmap=False, step_tokens=7) == plain
    for options in ({"rope_base": 5}, {"quantize": "Q4_0"}, {"chat_template": "gemma"}, {"key_type": "f32"}):
        assert logprob(**options) != plain, options
    with load(overrides={"llama.context_length": 96}) as model:
        assert model.info.trained_context == 96


def test_drafts_are_counted_and_change_nothing():
    with load(speculation="none") as plain, load(draft_model=LLAMA, draft_max=4) as drafting:
        expected, reply = plain.complete("Hello", **GREEDY), drafting.complete("Hello", **GREEDY)
        assert reply.tokens == expected.tokens and "draft_n" not in expected.timings
        assert reply.timings["draft_n"] >= reply.timings["draft_n_accepted"] > 0
        assert "draft_n" not in drafting.complete("Hello", speculative={"n_max": 0}, **GREEDY).timings


def test_progress_reaches_the_calling_thread():
    seen = []
    load(on_progress=lambda share: seen.append((share, threading.current_thread()))).close()
    shares, threads = zip(*seen, strict=True)
    assert list(shares) == sorted(shares) and shares[-1] == 1
    assert set(threads) == {threading.current_thread()}


def test_a_progress_callback_may_raise():
    with pytest.raises(ZeroDivisionError):
        load(on_progress=lambda share: 1 / 0)


def test_warnings_go_to_logging(caplog, model):
    class Reentrant(logging.Handler):
        def emit(self, record):
            record.tokens = model.tokenize(record.getMessage())

    handler = Reentrant()
    logging.getLogger("suri").addHandler(handler)
    try:
        load(key_type="q5_0").close()
    finally:
        logging.getLogger("suri").removeHandler(handler)
    (record,) = [record for record in caplog.records if "q5_0" in record.getMessage().lower()]
    assert (record.name, record.levelno) == ("suri", logging.WARNING) and record.tokens


def test_state_files_and_paths_in_any_script(tmp_path):
    folder, path = shutil.copytree(LLAMA, tmp_path / "模型 é"), tmp_path / "état 一.state"
    prompt = "A long start. " * 10
    with load(folder) as first:
        reply = first.complete(prompt, **GREEDY)
        saved = first.save_state(path)
    with load(str(folder)) as second:
        tokens = second.load_state(path)
        assert len(tokens) == saved and second.detokenize(tokens).startswith(prompt)
        again = second.complete(prompt, **GREEDY)
        assert again.tokens == reply.tokens and again.usage.cached_tokens > 100
        second.clear_cache()
        assert second.complete(prompt, **GREEDY).usage.cached_tokens == 0
