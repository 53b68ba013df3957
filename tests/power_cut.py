"""Kills a training at a chosen batch: a kill from outside would land somewhere else each time."""

import os
import signal

from pytorch_lightning import Callback

FOLDER = "POWER_CUT_IN"
"""The environment variable that names the folder of the job to kill."""


class PowerCut(Callback):
    def __init__(self, batch):
        self.batch = batch

    def on_train_batch_start(self, trainer, module, batch, index):
        folder = os.environ.get(FOLDER)
        if folder and folder in str(trainer.default_root_dir) and index == self.batch:
            os.kill(os.getpid(), signal.SIGKILL)
