from concurrent.futures import ThreadPoolExecutor

from ..generated import answers, reference
from ..generated.oracle import Page
from ..generated.programs import generate
from ..generated.replay import complaints
from ..generated.running import complaint

PROGRAMS = {seed: generate(seed) for seed in range(20)}


def native_complaints():
    expected = {seed: reference.evaluate(program) for seed, program in PROGRAMS.items()}
    return [
        f"seed {seed} on {backend}, checks={checks}: {text}"
        for backend in ("native", "gl")
        for seed, found in complaints(expected, backend)
        for checks, text in found.items()
    ]


def test_generated_programs_agree_with_chromium(open_notebook):
    with ThreadPoolExecutor(1) as pool:
        native = pool.submit(native_complaints)
        page, wrong, unconfirmed = Page(lambda cells: open_notebook(cells, webgpu=True)), [], []
        for seed, program in PROGRAMS.items():
            answer = page.answer(program)
            assert not isinstance(answer, str), f"seed {seed} in the browser: {answer}"
            unconfirmed += [seed] * (answer.verdict == answers.DIFFERS)
            got = page.outcome(program, checks=True)
            # Where Chromium itself is wrong, checks may change how; but they must stay silent.
            if (text := complaint(got, answer.words)) and (answer.verdict == answers.AGREES or isinstance(got, str)):
                wrong.append(f"seed {seed} in the browser, checks=True: {text}")
        assert len(unconfirmed) <= 2, f"Chromium and the reference differ on seeds {unconfirmed}"
        wrong += native.result()
    assert not wrong, "\n".join([*wrong, "python -m tests.generated show SEED prints a program"])
