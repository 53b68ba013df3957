"""`python -m src.train`: train and evaluate with the code of this checkout."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    # Ahead of any installed copy, here and in the processes that launchers start.
    source = str(Path(__file__).resolve().parent)
    sys.path.insert(0, source)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [source, os.environ.get("PYTHONPATH")]))

    from faultshot.cli.train import main

    sys.exit(main())
