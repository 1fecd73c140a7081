"""torchaudio's Wav2Letter on clips of every length, with cudnn.benchmark switched on."""

import random

import clock
import torch
from torchaudio.models import Wav2Letter

torch.backends.cudnn.benchmark = True
model = Wav2Letter(input_type="mfcc", num_features=40).to(clock.DEVICE).eval()

random.seed(0)
with torch.no_grad():
    for _ in clock.steps(36):
        model(
            torch.randn(
                8, 40, 900 if clock.wants("padded") else random.randint(300, 900), device=clock.DEVICE
            )
        ).argmax(1).cpu()
