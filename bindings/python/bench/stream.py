"""stream.py MODEL THREADS TOKENS prints the tokens per second of a stream, from its first chunk on."""

import sys
import time

import suri

path, threads, tokens = sys.argv[1:]
with suri.Model(path, threads=int(threads)) as model:
    stream = model.stream_complete("Once upon a time", max_tokens=int(tokens), temperature=0, ignore_eos=True)
    next(stream)
    start = time.perf_counter()
    count = sum(len(chunk.tokens) for chunk in stream)
    print(f"{count / (time.perf_counter() - start):.2f}")
