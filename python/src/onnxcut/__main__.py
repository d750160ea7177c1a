"""`python -m onnxcut` is the command, for where the folder of Python's scripts is not on the PATH."""

import os
import signal
import subprocess
import sys

from ._command import environment, find_binary

if __name__ == "__main__":
    command = [find_binary(), *sys.argv[1:]]
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the command too, which needs time to clean up
        sys.exit(subprocess.call(command, env=environment()))
    os.execve(command[0], command, environment())
