"""Processes that train for us, and that can be killed when they hang."""

import json
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from .jobs import Lost, Outcome

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Ctrl-C is for the parent, which then ends its workers. They import from where it does.
START = f"""
import json, signal, sys
signal.signal(signal.SIGINT, lambda *_: None)
sys.path[:] = json.loads(sys.argv[1])
from {__package__}.service import serve
serve()
"""
# However short a run's limit, a new process has this long to start.
STARTING = 120.0

# Told what share of its job is done.
Progress = Callable[[float], None]


class Worker:
    """A process that takes one job at a time. It stores no result, and ends when we do."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", START, json.dumps([*map(str, sys.path)])]
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        # A process that is killed cannot clear away its temporary files.
        self._scratch = TemporaryDirectory(prefix="rlatlas-", ignore_cleanup_errors=True)
        env = os.environ | ONE_THREAD | {"TMPDIR": self._scratch.name}
        self._process = subprocess.Popen(command, env=env, **pipes)
        self._inbox: SimpleQueue = SimpleQueue()
        self._grace, self.alive = STARTING, True
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self, message: bytes, timeout: float, progress: Progress) -> Outcome:
        """The outcome of a pickled job, which must show a sign of life every `timeout` seconds."""
        assert self._process.stdin
        with suppress(OSError, ValueError):  # If it is dead, the listener says so.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
        while True:
            try:
                heard, self._grace = self._inbox.get(timeout=timeout + self._grace), 0.0
            except Empty:
                self.close()
                raise Lost(f"it hung: {timeout:g} s passed without a step") from None
            match heard:
                case None:
                    self.close()
                    raise Lost(f"its worker process died, with status {self._process.returncode}")
                case Lost():
                    raise heard
                case dict():
                    return heard
            progress(heard)

    def close(self) -> None:
        """End it, with whatever an environment has started."""
        self.alive = False
        if self._process.poll() is None:
            # Left running, it could start another child as soon as one has been ended.
            with suppress(psutil.NoSuchProcess):
                psutil.Process(self._process.pid).suspend()
            end_children(self._process.pid)
            self._process.kill()
        self._process.wait()
        self._scratch.cleanup()
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._inbox.put(pickle.load(pipe))
        self._inbox.put(None)


class Crew:
    """As many workers as there are threads that ask for one at once."""

    def __init__(self) -> None:
        self._all: list[Worker] = []
        self._idle: list[Worker] = []
        self._lock, self._closed = threading.Lock(), False

    def run(self, message: bytes, timeout: float, progress: Progress) -> Outcome:
        with self._lock:
            if self._closed:
                raise Lost("it was stopped")
            if not self._idle:
                self._idle.append(Worker())
                self._all = [worker for worker in self._all if worker.alive] + self._idle
            worker = self._idle.pop()
        try:
            return worker.run(message, timeout, progress)
        finally:
            with self._lock:
                self._idle += [worker] * worker.alive

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in self._all:
            worker.close()


def end_children(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
