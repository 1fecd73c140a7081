"""Like programs/steady.cu, for PyTorch: trains with data-loader workers, and checks that every epoch,
begun from the same weights, ends with the same loss."""

import faulthandler
import os
import sys
import threading
from pathlib import Path

import torch

torch.set_num_threads(2)
torch.manual_seed(0)
data = torch.utils.data.TensorDataset(torch.randn(1024, 128), torch.randn(1024, 8))
loader = torch.utils.data.DataLoader(data, 64, num_workers=2, pin_memory=True, persistent_workers=True)
layers = [torch.nn.Linear(128, 256), torch.nn.GELU(), torch.nn.LayerNorm(256), torch.nn.Linear(256, 8)]
model = torch.nn.Sequential(*layers).cuda()
weights = {name: value.clone() for name, value in model.state_dict().items()}
steps = 0


def epoch() -> float:
    global steps
    model.load_state_dict(weights)
    for inputs, targets in loader:
        model.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs.cuda(non_blocking=True)), targets.cuda())
        loss.backward()
        for parameter in model.parameters():
            parameter.data.add_(parameter.grad, alpha=-0.01)
        steps += 1
    return loss.item()


def answer() -> None:
    for _ in sys.stdin:
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(steps, pages * os.sysconf("SC_PAGE_SIZE"), 0, flush=True)


expected = epoch()
if "profiler" in sys.argv:
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    profiler.start()
listener = threading.Thread(target=answer, daemon=True)
listener.start()
print("ready", flush=True)
while listener.is_alive():
    assert epoch() == expected
    if "profiler" in sys.argv:
        listener.join(0.05)  # It keeps all its events.
if "profiler" in sys.argv:
    assert epoch() == expected
    profiler.stop()
    assert any(event.device_time_total for event in profiler.key_averages())
faulthandler.dump_traceback_later(20)  # Says where, if the exit hangs.
loader = None  # Its workers are slow to go if that is left to the exit.
print("right", flush=True)
