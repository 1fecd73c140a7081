"""Six kernels with a planted fault, and the line inside each that is to blame."""

import sys
from pathlib import Path
from typing import NamedTuple

from peers import BUILD, ROOT

TRITON = ROOT / "bench" / "workloads" / "planted_triton.py"
TRANSPOSE = TRITON.with_name("planted_transpose.cu")


class Planted(NamedTuple):
    command: list[str]  # To be followed by "faulty" or "fixed".
    kernel: str
    rule: str
    source: Path
    words: str  # On the line.


def example(name: str, kernel: str, rule: str, words: str) -> Planted:
    return Planted(
        [str(BUILD / "examples" / "faults" / name)],
        kernel,
        rule,
        ROOT / "examples" / "faults" / f"{name}.cu",
        words,
    )


PLANTED = {
    "strided_access": example("strided_access", "add_matrices", "uncoalesced", "sum[at] ="),
    "bank_conflicts": Planted(
        [str(BUILD / "bench" / TRANSPOSE.stem)], "transpose", "bank_conflicts", TRANSPOSE, "PLANTED"
    ),
    "divergence": example("divergence", "iterate", "divergence", "for (int i"),
    "local_memory": example("local_memory", "filter", "local_memory", "value = state"),
    "triton_strided": Planted(
        [sys.executable, str(TRITON), "strided"], "doubled", "uncoalesced", TRITON, "PLANTED: strided"
    ),
    "triton_chain": Planted(
        [sys.executable, str(TRITON), "chain"], "chased", "latency_bound", TRITON, "PLANTED: chain"
    ),
}
