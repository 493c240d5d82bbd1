"""Thin commands over the engine. Each imports the engine only when it runs, so --help stays quick."""

import sys

from armlab import NEEDS_WSL

if sys.platform == "win32":  # before any command is imported, since they need POSIX
    sys.stderr.write(f"{NEEDS_WSL}\n")
    sys.exit(2)
