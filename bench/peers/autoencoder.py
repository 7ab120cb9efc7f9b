"""The paper's autoencoder in PyTorch, on the vectors in the working folder. Takes threads, dimensions and epochs."""

import itertools
import json
import sys
import time

import numpy as np
import torch

threads, size, epochs = map(int, sys.argv[1:])
torch.set_num_threads(threads)
torch.set_flush_denormal(True)
torch.manual_seed(1)
seen, unseen = (torch.from_numpy(np.fromfile(f"{name}.f32", "f4").reshape(-1, size)) for name in ("training", "test"))
mean = seen.mean(dim=0)
spread = (seen - mean).square().mean().sqrt()
seen, unseen = (seen - mean) / spread, (unseen - mean) / spread

layers = []
for inputs, outputs in itertools.pairwise(-(-size * quarters // 4) for quarters in (4, 3, 2, 1, 2, 3, 4)):
    linear = torch.nn.Linear(inputs, outputs)
    torch.nn.init.xavier_uniform_(linear.weight)
    torch.nn.init.zeros_(linear.bias)
    layers += [linear, torch.nn.ReLU()]
model = torch.nn.Sequential(*layers[:-1])
optimiser = torch.optim.Adadelta(model.parameters(), lr=1.0, rho=0.95, eps=1e-7, foreach=True)

started = time.perf_counter()
for _ in range(epochs):
    for batch in seen[torch.randperm(len(seen))].split(32):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(model(batch), batch).backward()
        optimiser.step()
    with torch.no_grad():
        loss = torch.nn.functional.mse_loss(model(unseen), unseen).item()
print(json.dumps({"train": time.perf_counter() - started, "loss": loss}))
