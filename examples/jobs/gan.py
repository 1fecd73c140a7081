"""A convolutional GAN, whose step has two optimizers and runs the critic three times."""

from typing import Any

import clock
import torch
from torch import nn


def stack(layer: Any, widths: list[int]) -> Any:
    pairs = zip(widths, widths[1:], strict=False)
    return nn.Sequential(
        *(nn.Sequential(layer(a, b, 4, 2, 1), nn.BatchNorm2d(b), nn.ReLU()) for a, b in pairs)
    )


def judge(images: Any, truth: float) -> Any:
    logits = critic(images).mean((1, 2, 3))
    return nn.functional.binary_cross_entropy_with_logits(logits, torch.full_like(logits, truth))


artist = stack(nn.ConvTranspose2d, [128, 256, 128, 64, 3]).to(clock.DEVICE)
critic = stack(nn.Conv2d, [3, 64, 128, 256, 512]).to(clock.DEVICE)
for_artist, for_critic = (torch.optim.Adam(net.parameters(), 2e-4) for net in (artist, critic))
real = torch.rand(128, 3, 64, 64, device=clock.DEVICE)

for _ in clock.steps(60):
    fake = artist(torch.randn(128, 128, 4, 4, device=clock.DEVICE))
    for_critic.zero_grad()
    for images, truth in ((real, 1.0), (fake.detach(), 0.0)):
        loss = judge(images, truth)
        loss.backward()
        loss.item()
    for_critic.step()
    for_artist.zero_grad()
    loss = judge(fake, 1.0)
    loss.backward()
    for_artist.step()
    loss.item()
