"""collectives_job.py MODE [RANKS]: starts ranks that share one GPU, in the current folder.

Each rank touches `ready.RANK` once it is set up. In the mode `rounds` it then does the same work whenever
`go.N` appears, and ends at `stop`. NCCL logs each call that it gets to `nccl.RANK`, and `done.N.RANK` gets
that round's part of the log. A planted hang ends by an alarm. With JOB_BACKEND=gloo, it runs on the CPU."""

import ctypes
import datetime
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

MODE, RANKS = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 3
BACKEND = os.environ.get("JOB_BACKEND", "nccl")
HANG_S = int(os.environ.get("JOB_HANG_S", 12))
PR_SET_PTRACER = 0x59616D61


def launch():
    # NCCL refuses two ranks on one GPU of one host. As hosts of their own, they use sockets on loopback.
    env = {"NCCL_SOCKET_IFNAME": "lo", "GLOO_SOCKET_IFNAME": "lo", "TORCH_NCCL_ASYNC_ERROR_HANDLING": "0"}
    env |= {f"NCCL_{transport}_DISABLE": "1" for transport in ("IB", "P2P", "SHM")}
    env["NCCL_SET_THREAD_NAME"] = "1"
    ranks = []
    for rank in range(RANKS):
        own = {"RANK": str(rank), "WORLD_SIZE": str(RANKS), "NCCL_HOSTID": f"rank{rank}"}
        if MODE == "rounds":
            own |= {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "COLL", "NCCL_DEBUG_FILE": f"nccl.{rank}"}
        ranks.append(subprocess.Popen([sys.executable, *sys.argv], env={**os.environ, **env, **own}))
    Path("pids").write_text(" ".join(str(rank.pid) for rank in ranks))
    Path("statuses").write_text(" ".join(str(rank.wait()) for rank in ranks))
    sys.exit(any(rank.returncode for rank in ranks))


if "RANK" not in os.environ:
    launch()

signal.alarm(240)
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1))  # So that a test can attach under Yama too.

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402

RANK, ON_GPU = int(os.environ["RANK"]), BACKEND == "nccl"
DEVICE = torch.device("cuda:0" if ON_GPU else "cpu")
AFTER, BEFORE = (RANK + 1) % RANKS, (RANK - 1) % RANKS


def ones(count, dtype=torch.float32):
    return torch.ones(count, dtype=dtype, device=DEVICE)


def settle():
    if ON_GPU:
        torch.cuda.synchronize()


def operations():
    values = ones(1000)
    dist.all_reduce(values)
    assert values[0].item() == RANKS
    dist.broadcast(ones(4000, torch.int64), 1)
    if ON_GPU:
        dist.all_gather_into_tensor(ones(2000 * RANKS, torch.bfloat16), ones(2000, torch.bfloat16))
        dist.reduce_scatter_tensor(ones(3000), ones(3000 * RANKS))
    ring = [dist.P2POp(dist.isend, ones(5000), AFTER), dist.P2POp(dist.irecv, ones(5000), BEFORE)]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    for number, pair in enumerate(pairs):
        if RANK in (number, number + 1):
            dist.all_reduce(ones(6000 + number), group=pair)


def make_models():
    from torch.distributed.fsdp import FullyShardedDataParallel

    def layers():
        return torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.Linear(256, 256)).to(DEVICE)

    models = [torch.nn.parallel.DistributedDataParallel(layers())]
    return [*models, FullyShardedDataParallel(layers(), device_id=DEVICE)] if ON_GPU else models


def replay_captured():
    values, graph = ones(7000), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        dist.all_reduce(values)
    for _ in range(3):
        graph.replay()
    assert values[0].item() == RANKS**3
    graph.reset()  # A communicator is not destroyed while a graph uses it.


def work(models):
    operations()
    for model in models * 3:
        model(ones(8 * 256).view(8, 256)).sum().backward()
    settle()
    if ON_GPU:
        replay_captured()
    settle()


def rounds():
    models, log, number = make_models(), Path(f"nccl.{RANK}"), 0
    work(models)
    Path(f"ready.{RANK}").touch()
    while not Path("stop").exists() or Path(f"go.{number}").exists():
        if not Path(f"go.{number}").exists():
            time.sleep(0.02)
            continue
        before = log.stat().st_size if ON_GPU else 0
        work(models)
        Path(f"part.{RANK}").write_bytes(log.read_bytes()[before:] if ON_GPU else b"")
        Path(f"part.{RANK}").rename(f"done.{number}.{RANK}")
        number += 1


def straggle(groups):
    """The last rank is late."""
    for _ in range(40):
        if RANK == RANKS - 1:
            time.sleep(0.1)
        values = torch.ones(1000, device=DEVICE)  # LATE
        for group in groups:
            dist.all_reduce(values, group=group)  # LATE
            settle()


def stall_transport():
    """NCCL's threads that move data get a signal whose handler is pause()."""
    time.sleep(0.2)  # They then hold no lock.
    libc = ctypes.CDLL(None)
    libc.signal(signal.SIGUSR1, libc.pause)
    for task in Path("/proc/self/task").iterdir():
        if (task / "comm").read_text().startswith("NCCL Progress"):
            libc.tgkill(os.getpid(), int(task.name), signal.SIGUSR1)


def hang():
    """Rank 1 is the cause."""
    values = ones(1 << 22)
    for _ in range(5):
        dist.all_reduce(values)
        settle()
    signal.alarm(HANG_S)
    Path(f"ready.{RANK}").touch()
    if RANK == 1 and MODE == "never_issued":
        time.sleep(100)  # NEVER_ISSUED
    elif RANK == 1 and MODE == "different":
        values = values[: 1 << 20]
    elif RANK == 1 and MODE == "stuck_kernel":
        torch.cuda._sleep(10**11) if ON_GPU else time.sleep(100)  # STUCK_KERNEL
    elif RANK == 1 and MODE == "died":
        time.sleep(1)
        os.kill(os.getpid(), signal.SIGKILL)
    elif RANK == 1 and MODE == "all_inside":  # Its kernel runs, but no thread moves its data.
        stall_transport()
    dist.all_reduce(values)
    settle()  # WAITS
    time.sleep(100)


store = f"file://{Path('store').absolute()}"
dist.init_process_group(BACKEND, store, datetime.timedelta(seconds=200), RANKS, RANK)
pairs = [dist.new_group([first, first + 1]) for first in range(RANKS - 1)]
if MODE == "rounds":
    rounds()
elif MODE == "straggler":
    straggle([None])
elif MODE == "chain":  # Each rank waits for the next, and then keeps the one before it waiting.
    straggle([pairs[first] for first in (RANK, RANK - 1) if 0 <= first < RANKS - 1])
else:
    hang()
dist.destroy_process_group()
