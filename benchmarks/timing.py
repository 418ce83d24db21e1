"""Measure the wall time and peak memory of a subprocess, including its start-up."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from tempfile import TemporaryFile
from threading import Timer

DEFAULT_TIMEOUT_SECONDS = 86_400


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_gigabytes: float
    stdout: str = ""
    timed_out: bool = False

    def __add__(self, other: "Timing") -> "Timing":
        """Return the timing of running both in sequence."""
        return Timing(self.seconds + other.seconds, max(self.peak_gigabytes, other.peak_gigabytes))


def time_command(*arguments: object) -> Timing:
    """Time the `pseudosiamese` command line."""
    return time_module("pseudosiamese", *arguments)


def time_module(module: str, *arguments: object, timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS) -> Timing:
    """Time `python -m module`, killing it after `timeout_seconds`. Raise RuntimeError if it fails earlier."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    # Linux includes a parent's peak memory in its child's, so the parent is a small new process.
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(_time_process, command, timeout_seconds).result()


def _time_process(command: list[str], timeout_seconds: float) -> Timing:
    start = time.perf_counter()
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        kill_timer = Timer(timeout_seconds, process.kill)
        kill_timer.start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        kill_timer.cancel()
        seconds, peak_gigabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode and seconds < timeout_seconds:
            raise RuntimeError(f"{command} failed:\n{stderr.read()}")
        print(f"{seconds:.1f} s, {peak_gigabytes:.1f} GB: {command[2:]}", file=sys.stderr)
        return Timing(seconds, peak_gigabytes, stdout.read(), timed_out=bool(process.returncode))
