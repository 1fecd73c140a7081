"""Well tuned: timm's vision transformer in bf16, compiled into a CUDA graph, serving large batches."""

import clock
import timm
import torch

model = timm.create_model("vit_base_patch16_224", depth=4).to(clock.DEVICE, torch.bfloat16).eval()
serve = torch.compile(model.to(memory_format=torch.channels_last), mode="reduce-overhead")
images = torch.randn(256, 3, 224, 224).to(clock.DEVICE, torch.bfloat16, memory_format=torch.channels_last)

with torch.inference_mode():
    for _ in clock.steps(80):
        serve(images).argmax(1).cpu()
