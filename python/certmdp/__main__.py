"""The `certmdp` command, which `python -m certmdp` also runs."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command on this process's arguments, and return its exit code."""
    # Python's own handler only sets a flag, which nothing would read until the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["certmdp", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
