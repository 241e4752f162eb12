import copy
import gc
import pickle
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import suri
from support import BERT, ENDLESS, GREEDY, assert_idle, load, run_program


def test_use_after_close(tmp_path):
    with load() as model:
        finished = model.stream_complete("a", **GREEDY)
        reply = finished.result()
        model.close()
    assert model.closed and "closed" in repr(model) and model.info.width == 32
    assert finished.result() == reply
    for call in (model.chat, model.complete, model.astream_chat, model.embed, model.tokenize):
        with pytest.raises(suri.ClosedError):
            call("a")
    with pytest.raises(suri.ClosedError):
        model.save_state(tmp_path / "state")


def test_close_during_calls():
    model, bert = load(parallel=2), load(BERT)
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(model.complete, "a", **ENDLESS) for _ in range(4)]
        calls.append(pool.submit(bert.embed, ["a " * 50] * 100_000))
        time.sleep(0.1)
        list(pool.map(suri.Model.close, [model, model, bert]))
    assert {type(call.exception()) for call in calls} == {suri.ClosedError}


def test_close_inside_a_loop():
    model = load()
    with pytest.raises(suri.ClosedError):
        for _ in model.stream_complete("a", **ENDLESS):
            model.close()


def test_a_stream_outlives_a_dropped_model():
    assert len(load().stream_complete("a", **GREEDY).result().tokens) == 24


def test_a_model_needs_no_garbage_collector():
    gc.disable()
    try:
        model = load()
        engine = weakref.ref(model._handle)
        model.complete("a", **GREEDY)
        with pytest.raises(suri.LimitError):
            model.complete("a" * 5000)
        del model
        assert engine() is None
    finally:
        gc.enable()


def test_loading_and_releasing_leaks_nothing():
    program = """
        def used():
            time.sleep(0.2)  # for the threads that are ending
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            counts = [len(os.listdir(f"/proc/self/{kind}")) for kind in ("fd", "task")]
            return *counts, pages * os.sysconf("SC_PAGESIZE") // 1024

        async def drop_unfinished():
            model = await suri.Model.aload(LLAMA, threads=1, on_progress=lambda share: None)
            await anext(model.astream_chat("a", **ENDLESS))

        def rounds(count):
            for _ in range(count):
                with load(threads=2) as model:
                    model.chat("a", max_tokens=2, regex="a+")
                    model.embed("a", pooling="mean")
                asyncio.run(drop_unfinished())

        rounds(30)
        before = used()
        rounds(200)
        print(*(after - start for start, after in zip(before, used())))
    """
    descriptors, threads, kilobytes = map(int, run_program(program).split())
    assert (descriptors, threads) == (0, 0)
    assert kilobytes < 4096


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickle.dumps])
def test_copying_is_refused_and_frees_nothing(single, duplicate):
    with single.stream_complete("a", **ENDLESS) as stream:
        for owner in (single, stream):
            with pytest.raises(TypeError, match="cannot be pickled or deep-copied"):
                duplicate(owner)
    gc.collect()
    assert_idle(single)
