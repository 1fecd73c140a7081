"""T5 with beam search, on requests whose prompts and answers vary in length."""

import random

import clock
import torch
from transformers import T5Config, T5ForConditionalGeneration

config = T5Config(num_layers=2, num_decoder_layers=2, decoder_start_token_id=0)
model = T5ForConditionalGeneration(config).to(clock.DEVICE, torch.bfloat16).eval()
torch.backends.cuda.enable_cudnn_sdp(not clock.wants("no_cudnn_attention"))
random.seed(0)
for _ in clock.steps(34):
    prompt, tokens = torch.randint(3, 30000, (2, random.randint(20, 120))), random.randint(5, 14)
    model.generate(
        prompt.to(clock.DEVICE), num_beams=3, min_new_tokens=tokens, max_new_tokens=tokens
    ).tolist()
