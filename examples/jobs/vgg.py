"""Trains timm's VGG with mixed precision, after cuDNN has tried its algorithms. The host never waits."""

import clock
import timm
import torch

torch.backends.cudnn.benchmark = True
layout = torch.channels_last if clock.wants("channels_last") else torch.contiguous_format
model = timm.create_model("vgg13", num_classes=100).to(clock.DEVICE, memory_format=layout)
optimizer = torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9)
images = torch.randn(64, 3, 224, 224).to(clock.DEVICE, memory_format=layout)
labels = torch.randint(100, (64,), device=clock.DEVICE)

for _ in clock.steps(40, torch.cuda.synchronize):
    with torch.autocast(clock.DEVICE, torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
