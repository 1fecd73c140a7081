"""Hugging Face's Trainer on BERT with its default arguments, and batches padded to their longest text."""

import random
import tempfile
from typing import Any

import clock
import torch
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)


class Timer(TrainerCallback):
    def on_step_begin(self, *_: object, **__: object) -> None:
        clock.begin_step()

    def on_train_end(self, *_: object, **__: object) -> None:
        clock.finish()


def collate(lengths: list[int]) -> dict[str, Any]:
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    ids = torch.randint(1000, 30000, mask.shape) * mask
    return {"input_ids": ids, "attention_mask": mask.long(), "labels": torch.randint(2, (len(lengths),))}


random.seed(0)
texts = [int(random.triangular(20, 256, 60)) for _ in range(32 * 45)]
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(
        folder,
        per_device_train_batch_size=32,
        num_train_epochs=1,
        logging_steps=10,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        remove_unused_columns=False,
        tf32=clock.wants("tf32") or None,
    )
    model = BertForSequenceClassification(BertConfig(num_hidden_layers=6))
    Trainer(model, arguments, collate, texts, callbacks=[Timer()]).train()
