"""`python -m hyperboard`."""

import sys

from hyperboard.cli import main

sys.exit(main())
