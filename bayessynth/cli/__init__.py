"""The command line. It parses and prints; the work is the library's."""

import os
import signal
import sys
from collections.abc import Sequence

from bayessynth.cli import console
from bayessynth.cli.arguments import build_parser
from bayessynth.errors import BayessynthError

MISTAKE, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status."""
    if argv is None:  # a process of our own
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared away
        console.tolerate_any_text()
    try:
        options = build_parser().parse_args(argv)
        from bayessynth.cli import commands  # only now, so that --help and mistakes are quick

        with console.progress(options.quiet):
            status = getattr(commands, options.command)(options)
        sys.stdout.flush()
        return int(status or 0)
    except BayessynthError as error:
        console.complain(f"Error: {error}")
    except MemoryError:
        console.complain("Error: Out of memory. Try fewer rows, columns or copies.")
    except KeyboardInterrupt:
        console.complain("Interrupted. Earlier results are as they were.")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains on exit
        return PIPE_CLOSED
    except OSError as error:  # such as a full disk under a library's cache
        console.complain(f"Error: {error}")
    return MISTAKE
