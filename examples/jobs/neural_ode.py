"""torchdiffeq's adaptive solver, which takes as many inner steps as each batch needs."""

from typing import Any

import clock
import torch
from torchdiffeq import odeint

torch.manual_seed(0)
net = torch.nn.Sequential(torch.nn.Linear(16, 64), torch.nn.Tanh(), torch.nn.Linear(64, 16)).to(clock.DEVICE)
optimizer = torch.optim.RMSprop(net.parameters(), 1e-3)


def slope(_: Any, state: Any) -> Any:
    return net(state)


for step in clock.steps(34):
    start, times = (
        torch.randn(256, 16, device=clock.DEVICE),
        torch.tensor([0.0, 1 + step % 5], device=clock.DEVICE),
    )
    optimizer.zero_grad()
    loss = odeint(slope, start, times, rtol=1e-3, atol=1e-4)[-1].square().mean()
    loss.backward()
    optimizer.step()
    loss.item()
