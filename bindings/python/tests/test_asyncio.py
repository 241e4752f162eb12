import asyncio
import os
import threading
import time

import numpy as np
import pytest

import suri
from support import ENDLESS, GREEDY, LLAMA, PATIENCE, load


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE))


async def assert_idle(model):
    assert len((await model.acomplete("free", **GREEDY)).tokens) == 24


def test_each_form_equals_the_blocking_one(model, bert, reranker, tmp_path):
    async def main():
        threads = set()

        def note(share):
            threads.add(threading.current_thread())

        async with await suri.Model.aload(LLAMA, threads=1, on_progress=note) as own:
            assert threads == {threading.current_thread()}
            reply = model.chat("Hi", **GREEDY)
            assert "".join([chunk.text async for chunk in own.astream_chat("Hi", **GREEDY)]) == reply.text
            assert (await own.achat("Hi", **GREEDY)).tokens == reply.tokens
            assert await own.atokenize("né") == model.tokenize("né")
            assert await own.adetokenize(model.tokenize("né")) == "né"
            saved = await own.asave_state(tmp_path / "state")
            await own.aclear_cache()
            assert len(await own.aload_state(tmp_path / "state")) == saved > 0
        assert own.closed
        np.testing.assert_array_equal(await bert.aembed(["a", "bc"]), bert.embed(["a", "bc"]))
        assert await reranker.arerank("q", ["a", "bc"]) == reranker.rerank("q", ["a", "bc"])

    run(main())


def test_many_tasks_equal_solo_calls(model):
    options = {"max_tokens": 8, "ignore_eos": True}
    solo = [model.complete(f"{seed}", seed=seed, **options).tokens for seed in range(10)]

    async def main(count):
        calls = [model.acomplete(f"{n % 10}", seed=n % 10, **options) for n in range(count)]
        replies = await asyncio.gather(*calls)
        assert [reply.tokens for reply in replies] == solo * (count // 10)

    run(main(100))
    run(main(100))  # on another loop


def test_a_slow_reader_lets_other_tasks_run(model):
    async def main():
        turns = []
        async with model.astream_complete("a", **ENDLESS) as stream:
            await anext(stream)
            for turn in range(5):
                time.sleep(0.05)
                asyncio.get_running_loop().call_soon(turns.append, turn)
                await anext(stream)
                assert turns[-1:] == [turn]

    run(main())


def test_waiting_calls_take_few_descriptors(single):
    async def main():
        before = len(os.listdir("/dev/fd"))
        async with single.astream_complete("a", **ENDLESS):
            waiting = asyncio.gather(*(single.acomplete("b", max_tokens=1) for _ in range(300)))
            await asyncio.sleep(0.3)
            assert len(os.listdir("/dev/fd")) < before + 150
        assert len(await waiting) == 300

    run(main())


@pytest.mark.parametrize("delay", [0, 0.05])
def test_cancelling_a_task_cancels_its_request(single, delay):
    kept = []

    async def read_slowly():
        kept.append(single.astream_complete("a", **ENDLESS))
        async for _ in kept[0]:
            await asyncio.sleep(PATIENCE)

    async def main():
        for call in (single.achat("a", **ENDLESS), read_slowly()):
            task = asyncio.create_task(call)
            await asyncio.sleep(delay)  # returns only if the endless request leaves the loop free
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            await assert_idle(single)
        assert (await kept[0].result()).finish_reason == "cancelled"

    run(main())


def test_an_embedding_can_time_out(bert):
    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(bert.aembed(["a " * 50] * 100_000), 0.05)
        assert (await bert.aembed("a")).shape == (bert.info.width,)

    run(main())


def test_leaving_a_stream_cancels_it(single):
    async def main():
        await anext(single.astream_complete("dropped", **ENDLESS))
        await assert_idle(single)
        kept = single.astream_complete("loop", **ENDLESS)
        async for _ in kept:
            break
        await assert_idle(single)
        early = single.astream_complete("not started", **ENDLESS)
        early.cancel()
        assert (await early.result()).finish_reason == "cancelled"

    run(main())


def test_two_tasks_may_wait_for_one_stream(model):
    async def main():
        stream = model.astream_complete("a", **GREEDY)
        first, second = await asyncio.gather(stream.result(), stream.result())
        assert first == second and len(first.tokens) == 24

    run(main())


def test_closing_ends_the_waiting_tasks():
    async def main():
        model = load(parallel=1)
        calls = asyncio.gather(*(model.achat("a", **ENDLESS) for _ in range(80)), return_exceptions=True)
        await asyncio.sleep(0.05)
        await asyncio.gather(model.aclose(), model.aclose())
        assert {type(outcome) for outcome in await calls} == {suri.ClosedError}

    run(main())


def test_errors_reach_the_task(model):
    async def main():
        with pytest.raises(suri.LimitError):
            await anext(model.astream_complete("a" * 5000))
        with pytest.raises(ZeroDivisionError):
            await suri.Model.aload(LLAMA, on_progress=lambda share: 1 / 0)

    run(main())
