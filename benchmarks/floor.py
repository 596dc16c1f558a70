"""The floor: a bare script that loads the int8 encoder, embeds some texts and does nothing else.

    python benchmarks/floor.py MODEL.onnx TOKENIZER.json THREADS < texts.json

It prints the seconds that the embedding took.
"""

import json
import os
import sys
import time

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from tokenizers import Tokenizer


def main(model: str, vocabulary: str, threads: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)

    def embed(text: str) -> np.ndarray:
        ids = np.array([tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return session.run(None, inputs)[0][0].mean(0)

    texts, began = json.load(sys.stdin), time.perf_counter()
    if threads == "1":
        list(map(embed, texts))
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(int(threads)) as pool:
            list(pool.map(embed, texts))
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
