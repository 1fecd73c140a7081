"""Two NCCL ranks on one GPU, of which rank 1 sleeps 10 ms in each step. Start it with torchrun.

Each claims to be on another host, so NCCL goes through its sockets on loopback.
"""

import datetime
import os
import time

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
os.environ.update(
    NCCL_HOSTID=f"host{rank}",
    NCCL_SOCKET_IFNAME="lo",
    NCCL_IB_DISABLE="1",
    NCCL_P2P_DISABLE="1",
    NCCL_SHM_DISABLE="1",
)
dist.init_process_group("nccl", timeout=datetime.timedelta(seconds=20), device_id=torch.device("cuda:0"))
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1024, 1024).cuda())

for _ in range(20):
    time.sleep(0.01 * rank)
    x = torch.ones(1 << 18, device="cuda")
    dist.all_reduce(x)
    model(x.view(256, 1024)).sum().backward()
    torch.cuda.synchronize()
dist.destroy_process_group()
