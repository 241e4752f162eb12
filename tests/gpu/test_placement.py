"""Where the flags put a model, as `plan` shows it. The fixtures have two layers and an output."""

import re

import pytest
from commands import Machine
from running import MODELS

LLAMA = ["-m", MODELS / "llama"]


def test_the_list_says_what_each_device_is(software, cards):
    listed, _ = software.run("--list-devices")
    assert re.search(r"Vulkan0: llvmpipe.*MiB free\); software", listed)
    assert "Vulkan0" in software.run("run", "--list-devices")[0]
    assert "(64 MiB, 64 MiB free)\n  Vulkan1" in cards(2, heap=64 << 20).run("--list-devices")[0]
    assert "unusable: its driver is older" in cards(old=1).run("--list-devices")[0]


def test_software_and_unusable_devices_are_never_the_default(software, cards):
    assert software.layers() == cards(old=1).layers() == [3]
    assert "no GPU was found" in software.run("plan", *LLAMA, "-ngl", 99)[1]
    assert software.layers("-dev", "Vulkan0") == [0, 3]
    assert "cannot be used" in cards(old=1).run("plan", *LLAMA, "-dev", "Vulkan0", status=1)[1]


def test_a_card_with_two_drivers_counts_once(cards):
    twins = cards(2, twins=1)
    assert "listed above" in twins.run("--list-devices")[0]
    assert twins.layers() == twins.layers("-dev", "Vulkan1") == [0, 3]


def test_all_works_without_vulkan(without_vulkan):
    assert "none" in without_vulkan.run("--list-devices")[0]
    assert without_vulkan.reply()[0] == without_vulkan.reply("-dev", "none")[0]
    assert "no GPU was found" in without_vulkan.reply("-ngl", "all")[1]
    assert "no Vulkan device" in without_vulkan.run("plan", *LLAMA, "-dev", "Vulkan0", status=1)[1]


def test_as_many_layers_as_fit_are_the_default(cards):
    for count in (1, 2, 3):
        needed = cards().plan("-ngl", count)[1]["total"]
        assert cards(heap=needed).layers("-fitt", 0) == [3 - count, count]
        assert sum(cards(heap=needed - 1).layers("-fitt", 0)[1:]) == count - 1
    assert cards(heap=needed + (2 << 20)).plan("-fitt", 2)[1]["available"] == needed
    assert "of 3 layers fit" in cards(heap=needed).run("plan", *LLAMA, "-ngl", "all")[1]


def test_a_small_card_does_not_hold_back_a_large_one(cards):
    needed = cards().plan()[1]["total"]
    for tenths in (1, 3, 5, 7):
        assert cards(2, heap=needed, first_heap=needed * tenths // 10).layers("-fitt", 0)[0] == 0


@pytest.mark.parametrize(
    ("flags", "layers"),
    [
        ("-ngl 0", [3]),
        ("-dev none -ngl 9", [3]),
        ("-dev Vulkan1 -ngl -1", [0, 3]),
        ("-ts 2,1", [0, 2, 1]),
        ("-ts 0/1/0 -ngl 2", [1, 0, 2]),
        ("-ts 1,2 -sm row", [0, 1, 2]),
        ("-sm none -ts 1,1", [0, 3]),
    ],
)
def test_flags_divide_the_layers(cards, flags, layers):
    assert cards(2).layers(*flags.split()) == layers


def test_one_card_can_be_chosen_by_flags_or_variables(cards):
    assert cards(2).plan("-sm", "none", "-mg", 1)[1]["name"] == "Vulkan1"
    machine = Machine(cards(2).env | {"LLAMA_ARG_DEVICE": "Vulkan1", "LLAMA_ARG_N_GPU_LAYERS": 1})
    assert machine.plan()[1]["name"] == "Vulkan1"
    assert (machine.layers(), machine.layers("-ngl", 2)) == ([2, 1], [1, 2])
    assert "by layers" in cards(2).run("plan", *LLAMA, "-sm", "tensor")[1]


def test_the_processor_is_planned_without_what_cards_hold(cards):
    [alone] = cards().plan("-ngl", 0, model="qwen35")
    processor, card = cards().plan(model="qwen35")
    assert processor["cache"] == processor["snapshots"] == 0 < alone["cache"] < card["cache"]
    assert processor["weights"] < alone["weights"] / 2 < card["weights"]
    text, _ = cards().run("plan", *LLAMA, "-ngl", 1)
    assert re.search(r"\ncpu .*: 2 of 3 layers\n(.*\n)+Vulkan0: 1 of 3 layers\n", text)


def test_experts_can_stay_on_the_processor(cards):
    def weights(*flags):
        return cards().plan(*flags, model="mixtral")[1]["weights"]

    assert weights() > weights("-ncmoe", 1) > weights("-cmoe") == weights("-ot", "exps=CPU")
    assert weights("-ot", r"blk\.0{1,2}\..*exps=CPU,blk\.1\..*exps=CPU") == weights("-cmoe")


@pytest.mark.parametrize(
    ("part", "flags", "keeps"),
    [
        ("vision", [], ["--no-mmproj-offload"]),
        ("draft", ["-md", MODELS / "llama"], ["-ngld", 0]),
        ("draft", ["-md", MODELS / "llama"], ["-devd", "none"]),
    ],
)
def test_other_programs_go_to_a_card_unless_they_are_kept(cards, part, flags, keeps):
    model = "../vision/smolvlm" if part == "vision" else "llama"
    processor, card = cards().plan(*flags, model=model)
    assert card[part] > processor[part]
    processor, card = cards().plan(*flags, *keeps, model=model)
    assert processor[part] > card[part] == 0


@pytest.mark.parametrize(
    "flags",
    [
        "-ngl many",
        "-ngl -3",
        "-dev CUDA0",
        "-dev Vulkan0,Vulkan0",
        "-ts 1,x",
        "-ts 1,-1",
        "-ts 1,1,1",
        "-ot exps",
        "-ot (=CPU",
        "-ot exps=Vulkan7",
        "-sm some",
        "--main-gpu 2 -sm none",
        "--n-cpu-moe -1",
        "--fit-target -1",
        "-ngld 1.5",
        "-devd Vulkan7",
    ],
)
def test_an_error_names_its_flag(cards, flags):
    _, message = cards(2).run("plan", *LLAMA, *flags.split(), status=1)
    assert message.startswith(f"suri: {flags.split()[0]}") and message.count("\n") == 1
