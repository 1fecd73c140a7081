"""`server.py PLAN` serves requests with real.py's `decode`, each after a prefill, and plants stalls of 50 ms.

PLAN is JSON: {"seconds": 300, "stalls": [[SECOND, CAUSE], ...]}, where a cause is "host", "kernel" or "copy".
It prints a line when it begins, and at each stall its time in nanoseconds since the epoch.
"""

import json
import random
import sys
import time
from collections.abc import Callable

import real
import torch

STALL_S = 0.05


def amount_for_a_stall(work: Callable[[int], object], trial: int) -> int:
    for _ in range(2):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work(trial)
        torch.cuda.synchronize()
    return int(trial * STALL_S / (time.perf_counter() - start))


def stalls() -> dict[str, Callable[[], object]]:
    source = torch.empty(4 << 30, dtype=torch.uint8, device="cuda")
    target = torch.empty(4 << 30, dtype=torch.uint8, pin_memory=True)

    def copy(size: int) -> None:
        target[:size].copy_(source[:size], non_blocking=True)

    cycles, size = amount_for_a_stall(torch.cuda._sleep, 10**7), amount_for_a_stall(copy, 1 << 28)
    return {
        "host": lambda: time.sleep(STALL_S),
        "kernel": lambda: torch.cuda._sleep(cycles),
        "copy": lambda: copy(size),
    }


def serve(seconds: float, planned: list[tuple[float, str]]) -> None:
    ten_tokens, model, stall = real.decode(), real.llama(4).eval(), stalls()
    prompts = [torch.randint(3, 30000, (1, length), device="cuda") for length in (64, 256, 512, 1024, 2048)]
    for prompt in prompts:
        model(prompt)
    print("serving", flush=True)
    began = time.monotonic()
    while time.monotonic() - began < seconds:
        time.sleep(random.choice([0, 0, 0, 0.03, 0.3]))  # No request has come.
        model(random.choice(prompts)).logits[0, -1].argmax().item()
        for _ in range(random.randint(3, 30)):
            ten_tokens()
            if planned and time.monotonic() - began >= planned[0][0]:
                print(time.time_ns(), flush=True)
                stall[planned.pop(0)[1]]()
                ten_tokens()


if __name__ == "__main__":
    random.seed(0)
    plan = json.loads(sys.argv[1])
    with torch.no_grad():
        serve(plan["seconds"], plan["stalls"])
