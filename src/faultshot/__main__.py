"""`python -m faultshot`, the same as the `faultshot` command."""

import sys

from faultshot.cli.main import main

sys.exit(main())
