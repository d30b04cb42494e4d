"""`python -m codeloupe` is the `codeloupe` command."""

import sys

from codeloupe.cli import main

if __name__ == "__main__":
    sys.exit(main())
