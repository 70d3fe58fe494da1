"""Chromium's answers, through the browser backend in a JupyterLab page, held against the reference.

Chromium 156 on SwiftShader has two faults that these programs meet:
- A `var` with no initialiser keeps its value from one round of a loop to the next. Writing out the zero cures that.
- An operation on vectors can go wrong when a component is known at compile time to come from a zero value:
  with `var g: i32;`, `vec4i(g) >= vec4i(-7)` can be false.
"""

import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from ..support import jupyter
from . import answers, reference
from .programs import generate

CHUNK = 25
PROGRAMS_PER_BROWSER = 500  # so that its memory stays small
_START = f"""import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import forgeax_lab as fx
from tests.generated.programs import Program
from tests.generated.running import outcome
dev = fx.device("browser")"""


class Page:
    def __init__(self, open_notebook):
        self.notebook = open_notebook([_START])
        self.notebook.run_all()

    def outcome(self, program, checks=False):
        self.notebook.execute(f"found = outcome(fx.device('browser'), {program!r}, {checks})")
        return self.notebook.evaluate("found")

    def answer(self, program):
        """An `Answer`, or the text of what the program raised."""
        if isinstance(got := self.outcome(program), str):
            return got
        words, spelled = reference.evaluate(program), program.with_zeros_written_out()
        verdict = answers.AGREES if got == words else answers.DIFFERS
        if got != words and spelled != program and self.outcome(spelled) == words:
            verdict = answers.AGREES_WITH_ZEROS
        return answers.Answer(program.digest, words, got, verdict)


def record(path, seeds):
    """Add to the file the answers that it lacks, a chunk at a time. Gives how many programs had none."""
    known = answers.load(path) if path.exists() else {}
    known = {seed: answer for seed, answer in known.items() if answers.is_current(seed, answer)}
    missing = [seed for seed in seeds if seed not in known]
    with tempfile.TemporaryDirectory() as folder, jupyter.launched(Path(folder)) as server:
        for batch in _chunks(missing, PROGRAMS_PER_BROWSER):
            with jupyter.browser(webgpu=True) as browser:
                page = Page(partial(jupyter.Notebook, browser, server))
                with closing(page.notebook):
                    for chunk in _chunks(batch, CHUNK):
                        known |= _answers(page, chunk)
                        answers.save(path, known)
                        print(f"up to seed {chunk[-1]}. {answers.summary(known)}", flush=True)
    return sum(seed not in known for seed in missing)


def _answers(page, seeds):
    found = {}
    for seed in seeds:
        if isinstance(answer := page.answer(generate(seed)), str):
            print(f"seed {seed}: {answer}")
        else:
            found[seed] = answer
    return found


def _chunks(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]
