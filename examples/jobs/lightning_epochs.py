"""Lightning on ResNet-18 for three epochs, each followed by validation, with a loader in the main process."""

from typing import Any

import clock
import lightning
import torch
import torchvision
from torchvision import transforms


class Classifier(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.net = torchvision.models.resnet18(num_classes=10)

    def training_step(self, batch: Any, _: int) -> Any:
        clock.begin_step()
        loss = torch.nn.functional.cross_entropy(self.net(batch[0]), batch[1])
        self.log("loss", loss)
        return loss

    def validation_step(self, batch: Any, _: int) -> None:
        self.log("accuracy", (self.net(batch[0]).argmax(1) == batch[1]).float().mean())

    def configure_optimizers(self) -> Any:
        return torch.optim.Adam(self.parameters())


def loader(batches: int) -> Any:
    augment = transforms.Compose([transforms.RandomCrop(32, 4), transforms.ToTensor()])
    data = torchvision.datasets.FakeData(64 * batches, (3, 32, 32), 10, augment)
    workers = 6 if clock.wants("workers") else 0
    return torch.utils.data.DataLoader(data, 64, num_workers=workers, persistent_workers=workers > 0)


trainer = lightning.Trainer(max_epochs=3, logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(Classifier(), loader(20), loader(4))
clock.finish()
