"""`planted_triton.py strided|chain faulty|fixed`: a Triton kernel with a planted fault, or without.
It checks its result."""

import sys

import torch
import triton
import triton.language as tl

SIDE, HOPS, STEPS = 4096, 512, 18
ITEMS = SIDE * SIDE


@triton.jit
def doubled(source, target, item_stride, line_stride):  # type: ignore[no-untyped-def]
    items, line = tl.program_id(0) * 256 + tl.arange(0, 256), tl.program_id(1)
    values = tl.load(source + items * item_stride + line * line_stride)  # PLANTED: strided
    tl.store(target + line * 4096 + items, 2 * values)


@triton.jit
def chased(following, ends, hops, block: tl.constexpr):  # type: ignore[no-untyped-def]
    first = tl.program_id(0) * block + tl.arange(0, block)
    at = first
    for _ in range(hops):
        at = tl.load(following + at) % 16777216  # PLANTED: chain
    tl.store(ends + first, at)


def strided(fixed: bool) -> bool:
    source = torch.rand(SIDE, SIDE, device="cuda")
    target = torch.empty_like(source)
    for _ in range(STEPS):
        doubled[SIDE // 256, SIDE](source, target, *((1, SIDE) if fixed else (SIDE, 1)))
    return bool(torch.equal(target, 2 * (source if fixed else source.T)))


def chain(fixed: bool) -> bool:
    """As many loads either way: in a few long chains, or in many of one link."""
    chains, hops, block = (ITEMS, 1, 1024) if fixed else (ITEMS // HOPS, HOPS, 128)
    following = torch.arange(ITEMS, device="cuda", dtype=torch.int32) + chains
    ends = torch.empty(chains, device="cuda", dtype=torch.int32)
    for _ in range(STEPS):
        chased[(chains // block,)](following, ends, hops, block)
    return bool(torch.equal(ends, following[:chains] - chains))


if __name__ == "__main__":
    sys.exit(not {"strided": strided, "chain": chain}[sys.argv[1]](sys.argv[2] == "fixed"))
