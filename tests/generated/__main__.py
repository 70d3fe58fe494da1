import argparse
import sys
import time
from collections import Counter
from pathlib import Path

from . import answers, reference
from .programs import generate


def show(options):
    program = generate(options.seed)
    print(f"{program.source}// seed {options.seed}, workgroups={program.workgroups}")
    print(f"// output, with tests.generated.programs.INPUT as input: {reference.evaluate(program)}")


def reduce(options):
    import forgeax_lab as fx

    from .reduce import reduced
    from .running import outcome

    dev, checks = fx.device(options.backend), not options.unchecked
    program = reduced(generate(options.seed), lambda program: outcome(dev, program, checks))
    print(f"{program.source}// expected {reference.evaluate(program)}\n// got {outcome(dev, program, checks)}")


def record(options):
    from . import oracle

    return oracle.record(options.file, range(options.first, options.first + options.count)) > 0


def replay(options):
    import forgeax_lab as fx

    from .replay import complaints

    end = float("inf") if options.count is None else options.first + options.count
    known = {seed: answer for seed, answer in answers.load(options.file).items() if options.first <= seed < end}
    if not known:
        return f"{options.file} has none of these seeds"
    if not all(answers.is_current(seed, known[seed]) for seed in list(known)[:: len(known) // 50 + 1]):
        return f"{options.file} is from another version of the generator; record it again"
    print(fx.device(options.backend).adapter_info.summary, answers.summary(known), sep="\n", flush=True)
    start, counts, agreed = time.perf_counter(), Counter(), 0
    for seed, wrong in complaints({seed: one.words for seed, one in known.items()}, options.backend, options.jobs):
        agreed += not wrong
        for checks, text in wrong.items():
            counts[checks, text.startswith("disagrees")] += 1
            doubt = " (Chromium differs too)" * (known[seed].verdict == answers.DIFFERS)
            print(f"seed {seed}{doubt}, checks {'on' if checks else 'off'}: {text}", flush=True)
    print(f"{agreed} of {len(known)} programs agree, in {time.perf_counter() - start:.0f} s")
    for checks in (True, False):
        print(f"checks {'on' if checks else 'off'}: {counts[checks, True]} disagree, {counts[checks, False]} fail")
    return agreed < len(known)


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.generated", description="Compare generated WGSL programs with Chromium's answers."
    )
    commands = parser.add_subparsers(required=True)
    showing = commands.add_parser("show", help="print a program")
    reducing = commands.add_parser("reduce", help="shrink a program that a device gets wrong")
    reducing.add_argument("--unchecked", action="store_true", help="run it with checks off")
    for command in (showing, reducing):
        command.add_argument("seed", type=int)
    recording = commands.add_parser("record", help="add Chromium's answers to a file")
    replaying = commands.add_parser("replay", help="run a file's programs, with checks on and off")
    for command, count in ((recording, 5000), (replaying, None)):
        command.add_argument("file", type=Path)
        command.add_argument("--first", type=int, default=0, help="the first seed")
        command.add_argument("--count", type=int, default=count, help="how many seeds")
    for command in (reducing, replaying):
        command.add_argument("--backend", choices=("native", "gl"), default="native")
    replaying.add_argument("--jobs", type=int, default=1, help="how many processes")
    for command, run in ((showing, show), (reducing, reduce), (recording, record), (replaying, replay)):
        command.set_defaults(run=run)
    options = parser.parse_args()
    return options.run(options)


if __name__ == "__main__":
    sys.exit(main())
