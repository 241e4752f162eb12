"""Embeddings, reranking and T5 against transformers, on real text."""

import json

import numpy as np
import pytest
import torch
from huggingface_hub import snapshot_download
from pretrained import mean_kl, worst_relative_error
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoModelForSequenceClassification, AutoTokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
FLAN = "google/flan-t5-small"
T5 = "google-t5/t5-small"

# Relative errors by cache type. With F32 only the order of float sums differs; F16 keeps 11 bits of the keys
# and values, and the layers multiply that error.
BOUNDS = {"f32": 1e-4, "f16": 10 * 2**-11}
caches = pytest.mark.parametrize("cache", BOUNDS)


def cache_flags(cache):
    return ("-ctk", cache, "-ctv", cache)


def load(repository, kind):
    folder = snapshot_download(repository, allow_patterns=["*.json", "model.safetensors"])
    network = kind.from_pretrained(folder, dtype=torch.float32).requires_grad_(False)
    return AutoTokenizer.from_pretrained(folder), network


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On a busy machine, threads spend these small steps waiting for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def lines(text):
    words = text.replace("<unk>", "").split()  # suri would keep it text, and transformers take it for a token
    passages = [" ".join(words[start : start + 5 + start // 20]) for start in range(0, 2400, 200)]
    return [*passages, "Naïve café owners in Zürich sell 寿司 for €3.50!"]


@pytest.fixture(scope="module")
def lines_file(lines, tmp_path_factory):
    path = tmp_path_factory.mktemp("encoders") / "lines.txt"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def hidden_states(lines):
    tokenizer, network = load(MINILM, AutoModel)
    return [network(**tokenizer(line, return_tensors="pt")).last_hidden_state[0] for line in lines]


def embed(suri, lines_file, *flags):
    answer = suri.output("embed", "-hf", MINILM, "-f", lines_file, "--embd-output-format", "array", *flags)
    return [torch.tensor(entry) for entry in json.loads(answer)]


@caches
def test_embeddings_follow_the_folders_own_pooling(suri, lines_file, hidden_states, cache, report):
    expected = torch.nn.functional.normalize(torch.stack([states.mean(0) for states in hidden_states]))
    error = worst_relative_error(expected, torch.stack(embed(suri, lines_file, *cache_flags(cache))))
    report(f"{MINILM}, {cache} cache: worst error {error:.1e} over {len(expected)} texts")
    assert error < BOUNDS[cache]


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ("none", lambda x: x),
        ("mean", lambda x: x.mean(0)),
        ("cls", lambda x: x[0]),
        ("last", lambda x: x[-1]),
    ],
)
def test_each_pooling(suri, lines_file, hidden_states, pooling, pool):
    found = embed(suri, lines_file, "--pooling", pooling, "--embd-normalize", -1, *cache_flags("f32"))
    expected = torch.vstack([pool(states) for states in hidden_states])
    assert worst_relative_error(expected, torch.vstack(found)) < BOUNDS["f32"]


def test_xlm_roberta(suri, lines, lines_file, report):
    tokenizer, network = load(XLM_ROBERTA, AutoModel)
    states = [network(**tokenizer(line, return_tensors="pt")).last_hidden_state[0] for line in lines]
    flags = ["--pooling", "mean", "--embd-normalize", -1, "--embd-output-format", "array"]
    answer = suri.output("embed", "-hf", XLM_ROBERTA, "-f", lines_file, *flags, *cache_flags("f32"))
    error = worst_relative_error(torch.stack([x.mean(0) for x in states]), torch.tensor(json.loads(answer)))
    report(f"{XLM_ROBERTA}, f32 cache: worst error {error:.1e} over {len(states)} texts")
    assert error < BOUNDS["f32"]


@pytest.fixture(scope="module")
def ranking(lines):
    tokenizer, network = load(RERANKER, AutoModelForSequenceClassification)
    query = " ".join(lines[5].split()[:8])
    scores = [network(**tokenizer(query, line, return_tensors="pt")).logits.item() for line in lines]
    return query, np.array(scores)


@caches
def test_reranking(suri, lines_file, ranking, cache, report):
    query, expected = ranking
    answer = suri.output(
        "rerank", "-hf", RERANKER, "-q", query, "-f", lines_file, "--json", *cache_flags(cache)
    )
    found = json.loads(answer)
    error = max(abs(entry["score"] - expected[entry["index"]]) for entry in found)
    report(f"{RERANKER}, {cache} cache: scores that span {np.ptp(expected):.1f} are within {error:.1e}")
    assert [entry["index"] for entry in found] == np.argsort(-expected).tolist()
    assert error < BOUNDS[cache] * np.abs(expected).max()


@pytest.fixture(scope="module", params=[FLAN, T5], ids=["flan", "t5"])
def t5(request):
    return request.param, *load(request.param, AutoModelForSeq2SeqLM)


def test_t5_logits(suri, t5, text, tmp_path, report):
    repository, tokenizer, network = t5
    # Both are longer than the 128 positions that the buckets tell apart.
    source = tokenizer.encode(text[:4000], truncation=True, max_length=300)
    reply = [network.config.decoder_start_token_id, *source[100:259]]
    expected = network(torch.tensor([source]), decoder_input_ids=torch.tensor([reply])).logits[0]
    reply_file = tmp_path / "reply.txt"
    reply_file.write_text(" ".join(map(str, reply)))
    for cache, bound in BOUNDS.items():
        found = suri.logits(
            network.name_or_path, [source], "--decoder-ids-file", reply_file, *cache_flags(cache)
        )
        error = worst_relative_error(expected, found)
        report(f"{repository}, {cache} cache: worst error {error:.1e}; KL {mean_kl(expected, found):.1e}")
        assert error < bound


@pytest.mark.parametrize(
    "prompt",
    [
        "translate English to German: The house is wonderful, and the garden is full of flowers.",
        "summarize: The lighthouse keeper climbed the stairs every night for forty years, until a lamp that "
        "needed no keeper took his place and he moved to the city.",
    ],
    ids=["translation", "summary"],
)
def test_t5_greedy_reply(suri, t5, prompt):
    repository, tokenizer, network = t5
    ids = network.generate(**tokenizer(prompt, return_tensors="pt"), do_sample=False, max_new_tokens=32)[0]
    expected = tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    answer = suri.output("run", "-hf", repository, "-p", prompt, "--temp", 0, "-n", 32)
    assert answer.strip() == expected.strip()
