import pytest

import suri
from support import load, run_program

HAS_VULKAN = any(device.name == "Vulkan0" and not device.refusal for device in suri.devices())


def placement(**options):
    with load(**{"devices": ["Vulkan0"], "context": 128, **options}) as model:
        return model.info.devices, model.info.gpu_layers


@pytest.mark.skipif(not HAS_VULKAN, reason="there is no Vulkan0")
def test_options_place_the_model():
    assert placement(gpu_layers=2, tensor_split=[1], gpu_spare_bytes=0) == (("Vulkan0",), 2)
    assert placement(gpu_layers=0) == placement(devices=[]) == placement(gpu_spare_bytes=2**60) == ((), 0)
    assert placement(gpu_layers=0, tensor_overrides={"ffn_down": "Vulkan0"}) == (("Vulkan0",), 0)
    with pytest.raises(ValueError, match="2 shares"):
        placement(tensor_split=[1, 1])


@pytest.mark.skipif(not HAS_VULKAN, reason="there is no Vulkan0")
def test_a_forked_child_finds_no_gpu():
    program = """
        import logging
        logging.getLogger("suri").addHandler(logging.StreamHandler(sys.stdout))
        assert suri.devices()
        if os.fork() == 0:
            print(suri.devices(), load().info.gpu_layers, flush=True)
            os._exit(0)
        os.wait()
    """
    output = run_program(program)
    assert "was forked" in output and output.endswith("[] 0\n")


@pytest.mark.parametrize(
    "options",
    [
        {"devices": "Vulkan0"},
        {"gpu_layers": -2},
        {"tensor_split": [-1]},
        {"tensor_overrides": {"a": 1}},
        {"cpu_expert_layers": -1},
        {"gpu_spare_bytes": -1},
    ],
)
def test_wrong_options_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        load(**options)
