"""suri against transformers, on Hugging Face folders."""

import json
from types import SimpleNamespace

import pytest
from pretrained import (
    GPT2,
    SMOLLM2,
    HalfCache,
    mean_centred_error,
    mean_kl,
    pretrained,
    top1_agreement,
    worst_relative_error,
)

# Rounding the cache to F16 is the one loss that suri is meant to have. transformers shows how much it costs,
# and suri may have this many times that error. KL divergence grows with the square of an error.
ERROR_FACTOR = 3

# Mean KL divergence in nats. The lower ends show that the flag is not ignored. GPT-2 suffers more, since
# a few of its activations are a hundred times the rest.
QUANTIZED_KL = {
    (SMOLLM2, "q8_0"): (1e-4, 0.01),
    (SMOLLM2, "q4_0"): (0.01, 0.4),
    (GPT2, "q8_0"): (1e-4, 0.06),
    (GPT2, "q4_0"): (0.01, 0.6),
}


@pytest.fixture(scope="module", params=[SMOLLM2, GPT2], ids=["smollm2", "gpt2"])
def model(request):
    return pretrained(request.param)


@pytest.fixture(scope="module")
def reference(model, text):
    passages = model.passages(text, count=2, length=1024)
    return SimpleNamespace(passages=passages, logits=model.logits(passages))


def test_tokens(suri, model, text, tmp_path):
    path = tmp_path / "text.txt"
    path.write_bytes(text.encode())
    flags = ("--ids", "--no-bos", "--no-escape")
    assert json.loads(suri.output("tokenize", "-m", model.folder, *flags, "-f", path)) == model.encode(text)


def test_logits(suri, model, reference, report):
    def distances(logits):
        measures = (mean_centred_error, worst_relative_error, mean_kl)
        return [measure(reference.logits, logits) for measure in measures]

    half_mean, half_worst, half_kl = distances(model.logits(reference.passages, HalfCache))
    logits = suri.logits(model.folder, reference.passages)
    mean, worst, kl = distances(logits)
    agreement = top1_agreement(reference.logits, logits)
    report(
        f"{model.repository}: error {mean:.1e} centred, {worst:.1e} worst; KL {kl:.1e}; top-1 "
        f"{agreement:.2%} (transformers with an F16 cache: {half_mean:.1e}, {half_worst:.1e}; {half_kl:.1e})"
    )
    assert mean <= ERROR_FACTOR * half_mean
    assert worst <= ERROR_FACTOR * half_worst
    assert kl <= ERROR_FACTOR**2 * half_kl
    assert agreement >= 0.995  # only near ties can change sides


@pytest.mark.parametrize("quant", ["q8_0", "q4_0"])
def test_quantized_while_loading(suri, model, reference, quant, report):
    logits = suri.logits(model.folder, reference.passages, "--quant", quant)
    kl = mean_kl(reference.logits, logits)
    agreement = top1_agreement(reference.logits, logits)
    report(f"{model.repository} --quant {quant}: KL {kl:.4f}; top-1 {agreement:.1%}")
    low, high = QUANTIZED_KL[model.repository, quant]
    assert low < kl < high


def test_greedy_completion(suri, model):
    prompt = "The lighthouse keeper climbed the stairs and"
    answer = suri.output("run", "-hf", model.repository, "-p", prompt, "--temp", 0, "-n", 32, "-no-cnv")
    assert answer.strip() == model.greedy_text(model.encode(prompt), 32).strip()


@pytest.mark.parametrize("question", ["Why is the sky blue?", "What is the capital of France?"])
def test_greedy_chat(suri, question):
    chat = pretrained(SMOLLM2)
    messages = [{"role": "user", "content": question}]
    prompt = chat.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    answer = suri.output("run", "-hf", SMOLLM2, "-p", question, "--temp", 0, "-n", 48)
    assert answer.strip() == chat.greedy_text(chat.encode(prompt), 48).strip()
