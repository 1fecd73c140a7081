"""Time that Python stacks add to a PyTorch training step, beside torch.profiler's with_stack=True."""

import sys

import peers

peers.need_gpu()
OURS, PEER = "warpspy --stacks", "torch.profiler"
results = peers.take_turns(["bare", OURS, PEER], peers.rounds(5), [sys.executable, peers.TRAIN])
peers.compare("Training step with stacks", results["step"], "ms", {OURS: 0.3}, peer=PEER)
