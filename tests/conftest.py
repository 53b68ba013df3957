import os

import pytest

os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"
# The test workers already fill the cores.
os.environ["OMP_NUM_THREADS"] = "1"
# Neither a look for a newer pip, nor colour codes.
os.environ["PIP_NO_INDEX"] = "1"
for _name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
    os.environ.pop(_name, None)


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    os.environ["FAULTSHOT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
