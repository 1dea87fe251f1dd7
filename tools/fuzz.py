"""Fuzz one reader with atheris: `python tools/fuzz.py TARGET FOLDER [libFuzzer's flags]`.

FOLDER keeps the inputs that reached new code, and any that failed. See docs/limits.md.
"""

import argparse
import sys
from pathlib import Path
from random import Random

import atheris

with atheris.instrument_imports(include=["clef"]):
    from fuzz_targets import TARGETS

# Whatever is given on the command line comes later, and wins.
DEFAULTS = ("-timeout=20", "-max_len=8192", "-len_control=0", "-print_final_stats=1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("folder", type=Path)
    arguments, flags = parser.parse_known_args()
    target, folder = TARGETS[arguments.target], arguments.folder
    (inputs := folder / arguments.target).mkdir(parents=True, exist_ok=True)
    with atheris.instrument_imports(include=["clef"]):
        for number, sample in enumerate(target.samples):
            (inputs / f"sample{number}").write_bytes(sample)
            target.accepts(sample)  # a front end is imported when it is first used

    def mutated(data: bytes, most: int, seed: int) -> bytes:
        chance = Random(seed)
        if chance.random() < 0.2:
            return bytes(atheris.Mutate(data, most))
        return target.damaged(data, chance.randrange)[:most]

    def attempt(data: bytes) -> None:
        target.accepts(data)

    failures = f"-artifact_prefix={inputs}-"
    words = [sys.argv[0], *DEFAULTS, failures, *flags, str(inputs)]
    atheris.Setup(words, attempt, custom_mutator=mutated)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
