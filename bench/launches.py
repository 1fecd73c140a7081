"""Time added to an empty launch, a graph node and an NVTX range. Arguments are further tools to compare, such
as "warpspy --api none"."""

import sys

import peers

peers.need_gpu()
tools = ["bare", "cupti", "warpspy", "warpspy --light", "nsys", *sys.argv[1:]]
results = peers.take_turns(tools, peers.rounds(10), [peers.LAUNCH_COST], passes=3)
peers.compare("Empty launch", results["launch"], "µs", {"warpspy": 1.0, "warpspy --light": 0.1})
peers.compare("Graph node", results["node"], "µs", {"warpspy": 1.25})
peers.compare("NVTX range", results["range"], "ns", {"warpspy": 0.2})
