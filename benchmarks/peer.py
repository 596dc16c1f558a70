"""A peer for the speed table: a lean hybrid of bm25s and the same ONNX encoder. It needs bm25s.

    python benchmarks/peer.py MODEL.onnx TOKENIZER.json INDEX build < texts.json
    python benchmarks/peer.py MODEL.onnx TOKENIZER.json INDEX ask < questions.json

It gets the passages ready split, checks no file for changes, and draws nothing. After `ask` it
prints the seconds that the questions took.
"""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import bm25s
import numpy as np
import onnxruntime
from tokenizers import Tokenizer


def main(model: str, vocabulary: str, folder: str, job: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)

    def embed(text: str) -> np.ndarray:
        ids = np.array([tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, inputs)[0][0].mean(0)
        return mean / np.linalg.norm(mean)

    texts = json.load(sys.stdin)
    if job == "build":
        (keywords := bm25s.BM25()).index(bm25s.tokenize(texts), show_progress=False)
        keywords.save(folder)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            np.save(f"{folder}/vectors.npy", np.stack(list(pool.map(embed, texts))))
        return
    keywords = bm25s.BM25.load(folder, mmap=True)
    vectors, began = np.load(f"{folder}/vectors.npy", mmap_mode="r"), time.perf_counter()
    for text in texts:
        [words] = bm25s.tokenize(text, return_ids=False, show_progress=False)
        scores = keywords.get_scores(words)
        np.argpartition(-(scores / max(scores.max(), 1e-9) + vectors @ embed(text)), 5)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
