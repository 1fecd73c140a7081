"""Trains an eager six-layer TransformerEncoder: width 512, batch 16x128, bf16, AdamW.

`train.py SOCKET` warms up, connects, and on its turn replies with the nanoseconds that a step takes.
`train.py STEPS` just runs so many steps.
"""

import json
import os
import socket
import sys
import time

import torch

STEPS = 50

layer = torch.nn.TransformerEncoderLayer(512, nhead=8, batch_first=True, device="cuda", dtype=torch.bfloat16)
model = torch.nn.TransformerEncoder(layer, num_layers=6)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
batch, target = torch.randn(2, 16, 128, 512, device="cuda", dtype=torch.bfloat16)


def train(steps: int) -> float:
    """Nanoseconds for each step, with the wait for the GPU."""
    start = time.perf_counter_ns()
    for _ in range(steps):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(batch), target).backward()
        optimizer.step()
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - start) / steps


if sys.argv[1].isdigit():
    train(int(sys.argv[1]))
else:
    train(3)
    with socket.socket(socket.AF_UNIX) as harness:
        harness.connect(sys.argv[1])
        if harness.recv(1):
            if os.environ.get("WITH_TORCH_PROFILER"):
                profiler = torch.profiler.profile(with_stack=True)
                profiler.start()  # Never stopped: only its cost per step counts.
            train(5)
            harness.sendall(json.dumps({"step": train(STEPS)}).encode() + b"\n")
            harness.recv(1)  # It leaves only when all have had their turn.
            if os.environ.get("WITH_TORCH_PROFILER"):
                os._exit(0)
