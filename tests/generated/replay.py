"""Programs on a native device, in processes of their own, so that an abort or a hang costs one result."""

import multiprocessing
import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import forgeax_lab as fx

from .programs import generate
from .running import complaint, outcome

PATIENCE = 120  # seconds for one program


def _serve(pipe, backend):
    fx.device(backend)
    pipe.send("ready")
    with suppress(EOFError):
        while True:
            seed, checks = pipe.recv()
            pipe.send(outcome(fx.device(backend), generate(seed), checks))


class Worker:
    def __init__(self, backend):
        self._backend, self._process = backend, None

    def start(self):
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._backend))
        self._process.start()
        theirs.close()
        try:
            self._pipe.recv()
        except EOFError:
            raise RuntimeError(f"there is no {self._backend} device") from None

    def outcome(self, seed, checks):
        if self._process is None:
            self.start()
        try:
            self._pipe.send((seed, checks))
            if self._pipe.poll(PATIENCE):
                return self._pipe.recv()
            self.stop(0)
            return f"gave no answer in {PATIENCE} s"
        except (EOFError, ConnectionError):
            return f"ended the process with code {self.stop()}"

    def stop(self, seconds=5):
        """Gives the process's exit code."""
        process, self._process = self._process, None
        if process is None:
            return None
        self._pipe.close()
        process.join(seconds)
        process.kill()
        process.join()
        return process.exitcode


def complaints(expected, backend, jobs=1):
    """For each seed of `expected`, in order: the seed, and what is wrong by whether checks were on."""
    workers, idle = [Worker(backend) for _ in range(jobs)], queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def judge(seed):
        worker = idle.get()
        try:
            found = {checks: complaint(worker.outcome(seed, checks), expected[seed]) for checks in (True, False)}
        finally:
            idle.put(worker)
        return seed, {checks: text for checks, text in found.items() if text}

    try:
        with ThreadPoolExecutor(jobs) as pool:
            yield from pool.map(judge, expected)
    finally:
        for worker in workers:
            worker.stop()
