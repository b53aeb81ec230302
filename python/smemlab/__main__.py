"""`python -m smemlab` is the `smemlab` command."""

import sys

from smemlab.cli import main

sys.exit(main())
