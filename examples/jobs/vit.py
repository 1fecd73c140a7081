"""Trains timm's small vision transformer, with PyTorch's default precision."""

import clock
import timm
import torch

if clock.wants("tf32"):
    torch.set_float32_matmul_precision("high")
model = timm.create_model("vit_small_patch16_224", num_classes=100).to(clock.DEVICE)
optimizer = torch.optim.AdamW(model.parameters())
images, labels = (
    torch.randn(64, 3, 224, 224, device=clock.DEVICE),
    torch.randint(100, (64,), device=clock.DEVICE),
)

for _ in clock.steps(36):
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    loss.item()
