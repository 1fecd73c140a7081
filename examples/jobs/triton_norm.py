"""Well tuned: a Triton kernel between large bf16 products, after its autotuner has timed many launches."""

import clock
import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (4, 8, 16)], key=["WIDTH"])
@triton.jit
def rms_norm(source: tl.tensor, target: tl.tensor, WIDTH: tl.constexpr) -> None:
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(source + at).to(tl.float32)
    tl.store(target + at, (row * tl.rsqrt(tl.sum(row * row) / WIDTH + 1e-6)).to(tl.bfloat16))


weights = torch.randn(4, 4096, 4096, device="cuda", dtype=torch.bfloat16)
hidden = torch.randn(16384, 4096, device="cuda", dtype=torch.bfloat16)

for _ in clock.steps(100):
    for weight in weights:
        rms_norm[(len(hidden),)](hidden @ weight, hidden, WIDTH=4096)
    torch.cuda.synchronize()
