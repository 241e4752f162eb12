import json

import numpy as np
import pytest

from support import BERT, MODELS, RERANKER

TEXTS = ["owls", "a longer text", "naïve"]


def test_rows_of_tokens_are_those_of_transformers(bert):
    ids = np.loadtxt(MODELS / "ids.txt", dtype=int).ravel()
    rows = bert.embed([ids], pooling="none")
    np.testing.assert_allclose(rows[4::5], np.load(BERT / "hidden.npy"), atol=1e-3)
    mean = bert.embed([ids], pooling="mean", normalize=False)
    np.testing.assert_allclose(mean, rows.mean(axis=0, keepdims=True), atol=1e-5)


def test_a_list_gives_a_row_for_each_text(bert):
    rows = bert.embed(TEXTS)
    assert (rows.shape, rows.dtype, rows.flags.writeable) == ((3, bert.info.width), np.float32, True)
    np.testing.assert_array_equal(rows, [bert.embed(text) for text in TEXTS])
    np.testing.assert_array_equal(rows, bert.embed(np.array(TEXTS)))
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
    assert bert.embed([]).shape == (0, bert.info.width)


def test_dimensions_keep_the_start(bert):
    start = bert.embed(TEXTS)[:, :4]
    expected = start / np.linalg.norm(start, axis=1, keepdims=True)
    np.testing.assert_allclose(bert.embed(TEXTS, dimensions=4), expected, atol=1e-5)


def test_more_inputs_than_one_request_takes(bert):
    np.testing.assert_array_equal(bert.embed(list("abc") * 1400), np.tile(bert.embed(list("abc")), (1400, 1)))


def test_several_inputs_need_pooling(bert):
    with pytest.raises(ValueError, match="pooling"):
        bert.embed(TEXTS, pooling="none")


def test_a_generator_embeds_too(model):
    assert model.embed(TEXTS, pooling="last").shape == (3, model.info.width)


def test_rankings_are_those_of_transformers(reranker):
    expected = json.loads((RERANKER / "scores.json").read_text())
    rankings = reranker.rerank(expected["query"], expected["documents"])
    assert [ranking.index for ranking in rankings] == [2, 0, 1]
    for ranking in rankings:
        assert ranking.document == expected["documents"][ranking.index]
        assert ranking.score == pytest.approx(expected["scores"][ranking.index], abs=1e-4)
    assert reranker.rerank("anything", []) == []
