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


def fit(signals: Floats, right: Floats, present: Floats, least: Floats) -> Floats:
    """Adam on the negative log of the right candidates' share of a softmax."""
    weights, mean, square = (np.zeros(signals.shape[2], np.float32) for _ in range(3))
    flat = signals.reshape(-1, signals.shape[2])
    for step in range(STEPS):
        scores = (flat @ weights).reshape(right.shape)
        chances = np.exp(scores - scores.max(1, keepdims=True)) * present + 1e-30
        wanted = chances * right
        slopes = chances / chances.sum(1, keepdims=True) - wanted / wanted.sum(1, keepdims=True)
        gradient = slopes.reshape(-1) @ flat / len(right) + 5e-4 * weights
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
        right, present = np.zeros((2, len(own), CANDIDATES), np.float32)
        for at, lesson in enumerate(own):
            count = len(lesson["right"])
            signals[at, :count] = np.array([lesson["signals"][name] for name in names]).T
            right[at, :count], present[at, :count] = lesson["right"], 1
        columns.append(fit(signals, right, present, least))
    for name, action, subject in zip(names, *columns, strict=True):
        print(f"    {name}: [{action:.2f}, {subject:.2f}],")


if __name__ == "__main__":
    main()
