"""The `talaria` command, run from the source and the Deno that came with this package."""

import os
import sys

from ._private_server import DENO_ENV, talaria_command


def main() -> None:
    command = talaria_command()
    os.execve(command[0], [*command, *sys.argv[1:]], {**os.environ, **DENO_ENV})


if __name__ == "__main__":
    main()
