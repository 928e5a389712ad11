"""`make play`, and with `--compose` the referee of `compose.yaml`."""

import sys

from cogpit.cli.compose import main

if __name__ == "__main__":
    sys.exit(main())
