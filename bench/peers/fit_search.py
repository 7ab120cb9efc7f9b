"""Fits the weights in src/search/signals.rs to the files that `dendra eval search --signals` wrote, and prints them.

Usage: fit_search.py FILE...
"""

import json
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

CANDIDATES = 120
STEPS = 250
# Signals that no training query shows at work keep the weights that were set by hand.
FIXED = {"named_method", "named_type", "summary", "encoder", "deprecated", "test", "generated"}
# A Javadoc has no reason to repeat its own name, but a user who types a name means it.
AT_LEAST = {"exact_name": 0.5, "exact_type": 0.5, "exact_word": 0.3}
# How much a query of each task counts when it names a subject. There are few judged ones, and they are the most real.
SUBJECT_EMPHASIS = {"bare-methods": 1.0, "methods": 1.0, "types": 1.0, "judged": 20.0}


def best_of_each_file(scores: Floats, files: NDArray[np.int64]) -> NDArray[np.bool_]:
    order = np.lexsort((-scores, files))
    ordered = np.take_along_axis(files, order, 1)
    is_best = np.ones(scores.shape, np.bool_)
    np.put_along_axis(is_best, order[:, 1:], ordered[:, 1:] != ordered[:, :-1], 1)
    return is_best


def fit(signals: Floats, right: Floats, files: NDArray[np.int64], emphasis: Floats, least: Floats) -> Floats:
    """Adam on the negative log of the right candidates' share of a softmax, in which a file competes by its best."""
    weights, mean, square = (np.zeros(signals.shape[2], np.float32) for _ in range(3))
    flat, competes = signals.reshape(-1, signals.shape[2]), files >= 0
    for step in range(STEPS):
        scores = (flat @ weights).reshape(right.shape)
        if step % 10 == 9:
            competes = (files >= 0) & best_of_each_file(scores, files)
        chances = np.exp(scores - scores.max(1, keepdims=True)) * competes + 1e-30
        wanted = chances * right
        slopes = chances / chances.sum(1, keepdims=True) - wanted / wanted.sum(1, keepdims=True)
        gradient = (slopes * emphasis[:, None]).reshape(-1) @ flat / emphasis.sum() + 5e-4 * weights
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        weights = np.maximum(weights - 0.15 * (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-6), least)
    return weights


def main() -> None:
    lessons = [json.loads(line) for name in sys.argv[1:] for line in Path(name).read_text().splitlines()]
    names = sorted(set(lessons[0]["signals"]) - FIXED)
    least = np.array([AT_LEAST.get(name, -np.inf) for name in names], np.float32)
    columns = []
    for is_action in (True, False):
        own = [lesson for lesson in lessons if lesson["is_action"] == is_action and any(lesson["right"])]
        signals = np.zeros((len(own), CANDIDATES, len(names)), np.float32)
        right, files = np.zeros(signals.shape[:2], np.float32), np.full(signals.shape[:2], -1, np.int64)
        for at, lesson in enumerate(own):
            count = len(lesson["right"])
            signals[at, :count] = np.array([lesson["signals"][name] for name in names]).T
            right[at, :count] = lesson["right"]
            # Where one method is wanted, each competes for itself.
            files[at, :count] = range(count) if "methods" in lesson["task"] else lesson["files"]
        emphasis = np.array([1 if is_action else SUBJECT_EMPHASIS[lesson["task"]] for lesson in own], np.float32)
        columns.append(fit(signals, right, files, emphasis, least))
    for name, action, subject in zip(names, *columns, strict=True):
        print(f"    {name}: [{action:.2f}, {subject:.2f}],")


if __name__ == "__main__":
    main()
