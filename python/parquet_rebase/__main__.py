"""The `parquet-rebase` command."""

import signal
import sys

from . import _catalogs, _native


def main() -> int:
    if sys.argv[1:2] == ["tables"]:
        return _catalogs.run_command(sys.argv[2:])
    # The command never returns to Python while it works, so Python's own handler would leave Ctrl-C waiting.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["parquet-rebase", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
