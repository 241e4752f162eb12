"""Real models as transformers runs them, in float32, and the distances between two sets of logits."""

from functools import cache
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROWS_AT_ONCE = 16  # of logits in float64, so that they stay in the processor's cache


class HalfCache(DynamicCache):
    """Rounds keys and values to F16, as suri's cache does."""

    def update(self, keys, values, *arguments, **options):
        return super().update(keys.half().float(), values.half().float(), *arguments, **options)


class Pretrained:
    def __init__(self, repository):
        self.repository = repository
        self.folder = Path(snapshot_download(repository, allow_patterns=["*.json", "model.safetensors"]))
        self.tokenizer = AutoTokenizer.from_pretrained(self.folder)
        self.network = AutoModelForCausalLM.from_pretrained(self.folder, dtype=torch.float32)

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def decode(self, ids, **options):
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=False, **options)

    def passages(self, text, count, length):
        """Runs of tokens whose text splits into the same tokens again, for programs that take only text."""
        ids = self.encode(text)
        found = []
        start = 0
        while len(found) < count:
            passage = ids[start : start + length]
            assert len(passage) == length, f"the text is too short for {count} passages of {length} tokens"
            if self.encode(self.decode(passage)) == passage:
                found.append(passage)
                start += length
            else:
                start += 1
        return found

    @torch.no_grad()
    def logits(self, passages, cache_type=DynamicCache):
        """[tokens of all the passages, vocabulary]"""
        outputs = [self.network(torch.tensor([ids]), cache=cache_type()) for ids in passages]
        return torch.cat([output.logits[0] for output in outputs])

    def greedy_text(self, ids, count):
        prompt = torch.tensor([ids])
        mask = torch.ones_like(prompt)
        output = self.network.generate(prompt, attention_mask=mask, do_sample=False, max_new_tokens=count)
        return self.decode(output[0, len(ids) :], skip_special_tokens=True)


@cache
def pretrained(repository):
    return Pretrained(repository)


def by_rows(measure, expected, actual):
    assert actual.shape == expected.shape
    pairs = zip(expected.split(ROWS_AT_ONCE), actual.split(ROWS_AT_ONCE), strict=True)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # on a busy machine, threads spend these small steps waiting for each other
    try:
        return torch.cat([measure(a.double(), b.double()) for a, b in pairs])
    finally:
        torch.set_num_threads(threads)


def mean_kl(expected, actual):
    """KL(expected || actual) in nats a token."""

    def kl(p, q):
        p, q = p.log_softmax(-1), q.log_softmax(-1)
        return (p.exp() * (p - q)).sum(-1)

    return by_rows(kl, expected, actual).mean().item()


def worst_relative_error(expected, actual):
    return by_rows(lambda a, b: (a - b).norm(dim=-1) / a.norm(dim=-1), expected, actual).max().item()


def mean_centred_error(expected, actual):
    """Against the spread of each token's logits. Their norm hides small errors: GPT-2's lie near -100."""
    return by_rows(lambda a, b: (a - b).std(-1) / a.std(-1), expected, actual).mean().item()


def top1_agreement(expected, actual):
    return (expected.argmax(-1) == actual.argmax(-1)).double().mean().item()
