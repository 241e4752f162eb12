"""A small real model under a schema and with a required tool. SURI_TEST_SEEDS sets how many replies."""

import json
import os

import jsonschema
import pytest

SEEDS = int(os.environ.get("SURI_TEST_SEEDS", "10"))
MODEL = ["-hf", "HuggingFaceTB/SmolLM2-135M-Instruct", "--quant", "q8_0", "-c", 2048]
PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "minLength": 2, "maxLength": 30},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
        "born": {"type": "string", "format": "date"},
        "pets": {"type": "array", "items": {"enum": ["cat", "dog", "owl"]}, "maxItems": 3},
    },
    "required": ["name", "age", "pets"],
    "additionalProperties": False,
}


@pytest.mark.parametrize("with_tool", [False, True], ids=["schema", "tool"])
def test_every_seed_gives_valid_output(suri, tmp_path, with_tool):
    flags = ["-j", json.dumps(PERSON)]
    if with_tool:
        (tmp_path / "tools.json").write_text(json.dumps([{"name": "add_person", "parameters": PERSON}]))
        flags = ["--tools", tmp_path / "tools.json", "--tool-choice", "required"]
    flags += ["--prompt-cache", tmp_path / "state", "-p", "Make up a person, with a name, an age and pets."]
    replies = set()
    for seed in range(SEEDS):
        reply = json.loads(suri.output("run", *MODEL, *flags, "-s", seed))
        person = reply["arguments"] if with_tool else reply
        jsonschema.validate(person, PERSON, format_checker=jsonschema.FormatChecker())
        replies.add(json.dumps(person))
    assert len(replies) > SEEDS / 2
