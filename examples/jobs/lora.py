"""LoRA on GPT-2 with PEFT, accumulating the gradients of four batches in each step."""

import clock
import torch
from peft import LoraConfig, get_peft_model
from transformers import GPT2Config, GPT2LMHeadModel

base = GPT2LMHeadModel(GPT2Config(n_layer=4)).to(clock.DEVICE, torch.bfloat16)
model = get_peft_model(
    base, LoraConfig(task_type="CAUSAL_LM", target_modules=["c_attn"], fan_in_fan_out=True)
)
optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])

for _ in clock.steps(36):
    total = 0.0
    for _ in range(4):
        ids = torch.randint(50000, (4, 256)).to(clock.DEVICE)
        loss = model(input_ids=ids, labels=ids).loss / 4
        loss.backward()
        total += loss.item()
    optimizer.step()
    optimizer.zero_grad()
