"""Well tuned: a compiled transformer in bf16, with a fused optimizer and a host that never waits."""

import clock
import torch

layer = torch.nn.TransformerEncoderLayer(2048, 16, 8192, 0.0, "gelu", batch_first=True, norm_first=True)
model = torch.nn.TransformerEncoder(layer, 3, enable_nested_tensor=False).to(clock.DEVICE, torch.bfloat16)
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
batch = torch.randn(16, 1024, 2048, device=clock.DEVICE, dtype=torch.bfloat16)
loss_of = torch.compile(lambda batch: model(batch).float().square().mean())

for _ in clock.steps(40, torch.cuda.synchronize):
    loss_of(batch).backward()
    optimizer.step()
    optimizer.zero_grad()
