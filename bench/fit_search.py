"""Fits the search ranker to the files that `dendra eval search --signals` wrote, and replaces its weights.

Usage: fit_search.py FILE...

It needs numpy and safetensors. A tenth of the queries is held back, and their MRR is printed for each kind.
"""

import json
import re
import sys
import zlib
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

Floats = NDArray[np.float32]

SEARCH = Path(__file__).resolve().parent.parent / "src/search"
HIDDEN = [48, 16]
STEPS = 8000
BATCH = 48
RATE = 0.004
DECAY = 0.2
# How often each kind of query is drawn. Those of other kinds are found with certainty, and teach nothing.
MIX = {
    "bare-methods": 4.0,
    "methods": 2.0,
    "types": 1.5,
    "fields": 0.5,
    "keywords": 1.5,
    "names": 1.0,
    "commit-methods": 1.5,
    "commit-files": 1.5,
    "reports": 3.0,
    "judged": 2.5,
    "summaries": 2.0,
}


@dataclass
class Lesson:
    signals: Floats
    bonuses: Floats
    right: NDArray[np.bool_]


def signal_names() -> list[str]:
    declaration = (SEARCH / "signals.rs").read_text().split("\nsignals! {")[1].split("}")[0]
    return re.findall(r"(?m)^ +(\w+),$", declaration)


def read(paths: list[str]) -> tuple[dict[str, list[Lesson]], dict[str, list[Lesson]]]:
    """By kind: those to learn from, and those that are held back."""
    learned, held = defaultdict(list), defaultdict(list)
    for path in paths:
        for line in Path(path).read_bytes().splitlines():
            row = json.loads(line)
            kind = "reports" if row["task"] == "judged" and "\n" in row["query"] else row["task"]
            if kind not in MIX or not row["right"]:
                continue
            signals = (np.array(row["signals"]) / 1000).astype(np.float32)
            lesson = Lesson(signals, np.array(row["bonuses"], np.float32), np.array(row["right"]))
            if zlib.crc32(row["query"].encode()) % 10 == 0:
                held[kind].append(lesson)
            elif lesson.right.any():
                learned[kind].append(lesson)
    return learned, held


def forward(parameters: list[Floats], inputs: Floats) -> list[Floats]:
    """The input and each layer's output. The parameters are each layer's weights and bias, in turn."""
    outputs = [inputs]
    for at in range(0, len(parameters), 2):
        output = outputs[-1] @ parameters[at] + parameters[at + 1]
        outputs.append(np.maximum(output, 0) if at + 2 < len(parameters) else output)
    return outputs


def gradients(parameters: list[Floats], batch: list[Lesson], inputs: Floats) -> list[Floats]:
    """Of the negative log of the right candidates' share of a softmax."""
    outputs = forward(parameters, inputs)
    ends = np.cumsum([len(lesson.right) for lesson in batch])
    each = []
    for lesson, learned in zip(batch, np.split(outputs[-1][:, 0], ends[:-1]), strict=True):
        scores = learned + lesson.bonuses
        chances = np.exp(scores - scores.max()) + 1e-20
        wanted = chances * lesson.right
        each.append(chances / chances.sum() - wanted / wanted.sum())
    slopes = np.concatenate(each)[:, None] / len(batch)
    found: list[Floats] = []
    for layer in reversed(range(len(parameters) // 2)):
        found = [outputs[layer].T @ slopes, slopes.sum(0), *found]
        if layer > 0:
            slopes = slopes @ parameters[2 * layer].T * (outputs[layer] > 0)
    return found


def fit(lessons: dict[str, list[Lesson]], seed: int = 0) -> list[Floats]:
    """AdamW on standardised signals. The standardising is then folded into the first layer."""
    rng = np.random.default_rng(seed)
    sample = np.concatenate([lesson.signals for own in lessons.values() for lesson in own[::10]])
    mean, spread = sample.mean(0), sample.std(0) + np.float32(0.1)
    sizes = [len(mean), *HIDDEN, 1]
    parameters: list[Floats] = []
    for inputs, outputs in pairwise(sizes):
        parameters += [rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32), np.zeros(outputs, np.float32)]
    moments = [(np.zeros_like(it), np.zeros_like(it)) for it in parameters]
    kinds = sorted(lessons)
    chances = np.array([MIX[kind] for kind in kinds])
    for step in range(STEPS):
        drawn = rng.choice(kinds, BATCH, p=chances / chances.sum())
        batch = [lessons[kind][rng.integers(len(lessons[kind]))] for kind in drawn]
        signals = (np.concatenate([lesson.signals for lesson in batch]) - mean) / spread
        rate = RATE * (1 - step / STEPS)
        found = gradients(parameters, batch, signals)
        for parameter, gradient, (first, second) in zip(parameters, found, moments, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            parameter -= rate * (first / (np.sqrt(second) + 1e-6) + DECAY * parameter)
    parameters[0] /= spread[:, None]
    parameters[1] -= mean @ parameters[0]
    return parameters


def mean_reciprocal_rank(parameters: list[Floats], lessons: list[Lesson]) -> float:
    total = 0.0
    for lesson in lessons:
        scores = forward(parameters, lesson.signals)[-1][:, 0] + lesson.bonuses
        ranks = np.flatnonzero(lesson.right[np.argsort(-scores)[:10]])
        total += 1 / (ranks[0] + 1) if len(ranks) else 0
    return total / len(lessons)


def save(parameters: list[Floats]) -> None:
    tensors: dict[str, NDArray[np.generic]] = {"signals": np.frombuffer(json.dumps(signal_names()).encode(), np.uint8)}
    for at, parameter in enumerate(parameters):
        tensors[f"network.{at // 2}.{'bias' if at % 2 else 'weights'}"] = parameter
    save_file(tensors, SEARCH / "ranker.safetensors")


def main() -> None:
    learned, held = read(sys.argv[1:])
    parameters = fit(learned)
    for kind, lessons in sorted(held.items()):
        print(f"{kind:16}{len(lessons):6}{mean_reciprocal_rank(parameters, lessons):7.3f}")
    save(parameters)


if __name__ == "__main__":
    main()
