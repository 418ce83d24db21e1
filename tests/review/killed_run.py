"""A nightly run that gets SIGKILL just before a chosen step takes effect."""

import os
import signal
import sys
from itertools import count

from sqlalchemy import Engine, event

import pseudosiamese.scoring
from etl.text.encoder import load_encoder

# Load the encoder once, in the fork server.
load_encoder().tokenize_words(["ready"])


def run_nightly_until_killed(step, source, **options):
    """The steps are the commits, and the renames of the digest files."""
    step_counter = count()

    def kill_at_step(*_):
        if next(step_counter) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    event.listen(Engine, "commit", kill_at_step)
    sys.addaudithook(lambda name, args: name == "os.rename" and "digest-" in str(args[1]) and kill_at_step())
    pseudosiamese.nightly(source, **options)
