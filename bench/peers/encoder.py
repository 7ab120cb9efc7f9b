"""Python's onnxruntime on the texts in the working folder. Takes the threads, and the model's folder."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import numpy.typing as npt
import onnxruntime
from tokenizers import Tokenizer

ROOM, MAX_WINDOWS = 254, 8

threads, folder = int(sys.argv[1]), Path(sys.argv[2])
description = json.loads((folder / "tokenizer.json").read_text()) | {"truncation": None, "padding": None}
tokenizer = Tokenizer.from_str(json.dumps(description)).compile()
texts = json.loads(Path("texts.json").read_text())


def embed(session: onnxruntime.InferenceSession, text: str) -> npt.NDArray[np.float32]:
    first, *tokens, last = tokenizer.encode(text).ids
    total = np.zeros(session.get_outputs()[0].shape[-1], np.float32)
    for start in range(0, min(len(tokens), ROOM * MAX_WINDOWS), ROOM):
        ids = np.array([[first, *tokens[start : start + ROOM], last]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        total += (ids.size - 2) * session.run(None, inputs)[0][0].mean(axis=0)
    total /= np.linalg.norm(total)
    return total


def run(inside: int, around: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = inside
    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx", options, providers=["CPUExecutionProvider"])
    started = time.perf_counter()
    with ThreadPoolExecutor(around) as pool:
        np.array(list(pool.map(lambda text: embed(session, text), texts))).tofile("vectors.f32")
    return time.perf_counter() - started


print(json.dumps({"around": run(1, threads), "inside": run(threads, 1)}))
