"""Signals, forks and exits, each in a process of its own."""

import pytest

from support import run_program


def test_ctrl_c_leaves_the_model_usable():
    program = """
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def press():
            os.kill(os.getpid(), signal.SIGINT)

        def interrupted(call, delay=None):
            if delay:
                threading.Timer(delay, press).start()  # it runs only if the call releases the GIL
            try:
                call()
            except KeyboardInterrupt as error:
                kept.append(error)  # as the interactive interpreter does
                assert_idle(model)
                print("interrupted")

        kept, model = [], load(parallel=1)
        interrupted(lambda: load(on_progress=lambda share: press()))
        interrupted(lambda: model.complete("a", **ENDLESS), 0.1)
        interrupted(lambda: [chunk for chunk in model.stream_chat("a", **ENDLESS)], 0.1)
        interrupted(lambda: model.embed(["a" * 500] * 4000, pooling="mean"), 0.2)
        interrupted(lambda: asyncio.run(model.achat("a", **ENDLESS)), 0.1)
    """
    assert run_program(program).split() == ["interrupted"] * 5


def test_a_forked_child_neither_hangs_nor_disturbs_its_parent():
    program = """
        model = load()
        expected = model.complete("a", **GREEDY).tokens
        running = model.stream_complete("a", **ENDLESS)
        next(running)
        if os.fork() == 0:
            for call in (lambda: model.chat("a"), lambda: model.embed("a"), running.result):
                try:
                    call()
                except suri.ClosedError:
                    print("closed")
            del running
            model.close()
            with load() as own:
                print(own.complete("a", **GREEDY).tokens == expected)
            sys.exit()
        print(os.wait()[1], next(running).finish_reason, model.complete("a", **GREEDY).tokens == expected)
    """
    assert run_program(program).split() == ["closed"] * 3 + ["True", "0", "None", "True"]


@pytest.mark.parametrize(
    "work",
    [
        "stream = model.stream_complete('a', **ENDLESS)",
        "background(lambda: model.complete('a', **ENDLESS))",
        "background(lambda: asyncio.run(model.achat('a', **ENDLESS)))",
        "background(lambda: load(key_type='q5_0', on_progress=lambda share: None))",
    ],
)
def test_exit_with_work_in_flight(work):
    program = f"""
        import logging
        logging.getLogger("suri").setLevel(logging.ERROR)

        def background(call):
            def forever():
                while True:
                    call()

            for _ in range(3):
                threading.Thread(target=forever, daemon=True).start()

        model = load(threads=2)
        {work}
        time.sleep(0.1)
        print("leaving")
        sys.exit(3)
    """
    assert run_program(program, status=3) == "leaving\n"


def test_a_model_works_in_an_exit_handler():
    program = """
        import atexit

        model = load()
        atexit.register(model.close)
        atexit.register(lambda: print(len(model.complete("a", **GREEDY).tokens), load().info.width))
    """
    assert run_program(program) == "24 32\n"
