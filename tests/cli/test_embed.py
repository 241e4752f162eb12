import json

import numpy as np
import pytest

TEXTS = ["The tide is in.", "", "Ünïcode, <|im_end|> and a much longer line than the others."]


@pytest.fixture
def embed(suri, fixtures):
    def vectors(*flags, name="bert", **options):
        command = ["embed", "-m", fixtures / "models" / name, "--embd-output-format", "array"]
        return json.loads(suri.output(*command, *flags, **options))

    return vectors


@pytest.mark.parametrize("name", ["bert", "t5", "llama", "qwen35"])
def test_rows_are_pooled_and_the_batch_changes_nothing(embed, name):
    texts = [text for text in TEXTS if text]
    flags = [word for text in texts for word in ("-p", text)]
    rows = embed(*flags, "--pooling", "none", "--embd-normalize", -1, name=name)
    means = embed(*flags, "--pooling", "mean", name=name)
    for index, text in enumerate(texts):
        mean = np.mean(rows[index], axis=0)
        assert np.allclose(means[index], mean / np.linalg.norm(mean), atol=1e-6)
        assert embed("-p", text, "--pooling", "mean", "-ub", 3, "-t", 1, name=name) == [means[index]]


def test_lines_of_a_file_as_people_save_it(embed, tmp_path):
    expected = embed("-p", TEXTS[0], "-p", TEXTS[2])
    file = tmp_path / "my texts.txt"
    for encoding in ("utf-8-sig", "utf-16"):
        file.write_bytes(f"{TEXTS[0]}\r\n{TEXTS[2]}\r\n\r\n".encode(encoding))
        assert embed("-f", file) == expected
    assert embed("--embd-separator", "<#>", stdin=f"{TEXTS[0]}<#>{TEXTS[2]}".encode()) == expected


def test_output_formats_agree(suri, fixtures, embed):
    flags = ["embed", "-m", fixtures / "models/bert", "-p", "a", "-p", "b"]
    expected = embed("-p", "a", "-p", "b")
    assert [list(map(float, line.split())) for line in suri.output(*flags).splitlines()] == expected
    listed = json.loads(suri.output(*flags, "--embd-output-format", "json"))["data"]
    assert [(item["index"], item["embedding"]) for item in listed] == list(enumerate(expected))


def test_rerank_prints_the_best_first(suri, fixtures):
    flags = [
        "rerank",
        "-m",
        fixtures / "models/bert-reranker",
        "-q",
        "Tide?",
        "-p",
        "a",
        "-p",
        "bb",
        "-p",
        "c c",
    ]
    ranked = json.loads(suri.output(*flags, "--json"))
    assert sorted(item["index"] for item in ranked) == [0, 1, 2]
    assert ranked[0]["score"] > ranked[1]["score"] > ranked[2]["score"]
    texts = [line.split("\t")[2] for line in suri.output(*flags).splitlines()]
    assert texts == [["a", "bb", "c c"][item["index"]] for item in ranked]


def test_what_a_model_cannot_do_is_named(suri, fixtures):
    bert = fixtures / "models/bert"
    assert "input 2 has 60" in suri.error("embed", "-m", bert, "-p", "a", "-p", "x" * 600)
    assert "'max'" in suri.error("embed", "-m", bert, "-p", "a", "--pooling", "max")
    assert "no classifier" in suri.error("rerank", "-m", bert, "-q", "a", "-p", "b")
    assert "cannot generate" in suri.error("run", "-m", bert, "-p", "a")
