"""`clef confluence` on the Confluence Competition's problems, or on a folder of egglog files.

CHECKOUT holds coco2025-full/, with the problems and each tool's results.csv. Any other folder is
searched for .egg files, which have no known answers. The exit status is 1 on a wrong answer, or if
the checker crashes.
"""

import argparse
import csv
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from clef.cli import values
from clef.cli.confluence import report
from clef.hypergraph.errors import ClefError
from clef.proofs.confluence.verdicts import DISAGREEMENT
from clef.toolchain import host

PROBLEMS = "coco2025-full"
DECIDED = ("YES", "NO")


@dataclass(frozen=True)
class Outcome:
    answer: str  # a verdict, "refused" or "crashed"
    detail: str  # the criterion, or the message
    seconds: float


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path, metavar="CHECKOUT")
    add("--timeout", type=values.positive_number, default=5.0, help="seconds for each problem")
    add("--jobs", type=values.positive_integer, default=1, help="problems to check at once")
    add("--verbose", action="store_true", help="print a line for each problem")
    return parser.parse_args()


def known_answers(folder: Path) -> dict[str, set[str]]:
    """What any tool of the competition decided, by file name."""
    answers: dict[str, set[str]] = {}
    for results in sorted(folder.glob("*/results.csv")):
        for row in csv.reader(results.read_text().splitlines()):
            if len(row) > 1 and row[1] in DECIDED:
                answers.setdefault(row[0], set()).add(row[1])
    return answers


def examine(path: Path, timeout: float) -> Outcome:
    start = time.monotonic()
    try:
        answer, _, evidence = report(path, timeout).partition("\n")
        detail = evidence.partition("\n")[0].removeprefix("criterion: ")
        if DISAGREEMENT in evidence:
            answer, detail = "crashed", DISAGREEMENT
    except ClefError as error:
        answer, detail = "refused", str(error)
    except Exception as error:
        answer, detail = "crashed", repr(error)
    return Outcome(answer, detail, time.monotonic() - start)


def remark(outcome: Outcome, known: set[str] | None) -> str | None:
    """`known` is None where there is no competition to compare with."""
    if outcome.answer == "crashed":
        return "CRASH"
    if outcome.answer == "refused":
        return "refused"
    if known is None or outcome.answer not in DECIDED or outcome.answer in known:
        return None
    return "WRONG" if known else "no tool decided it"


def main() -> int:
    arguments = parse_arguments()
    folder = arguments.checkout / PROBLEMS
    answers = known_answers(folder) if folder.is_dir() else None
    paths = sorted(arguments.checkout.rglob("*.egg") if answers is None else folder.glob("*.ari"))
    if not paths or answers == {}:
        print(
            f"{arguments.checkout}: no {PROBLEMS} with results, and no .egg files", file=sys.stderr
        )
        return 2
    print(f"{host.description()}; {arguments.timeout:g} s each, {arguments.jobs} at once")
    outcomes, remarks = [], Counter[str | None]()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        results = pool.map(partial(examine, timeout=arguments.timeout), paths)
        for path, outcome in zip(paths, results, strict=True):
            note = remark(outcome, None if answers is None else answers.get(path.name, set()))
            outcomes.append(outcome)
            remarks[note] += 1
            if note or arguments.verbose:
                words = f"{outcome.answer} in {outcome.seconds:.1f} s, {outcome.detail}"
                flag = f" [{note}]" if note and note != outcome.answer else ""
                print(f"{path.relative_to(arguments.checkout)}: {words}{flag}", flush=True)
    criteria = Counter((each.answer, each.detail) for each in outcomes if each.answer in DECIDED)
    for (answer, criterion), count in criteria.most_common():
        print(f"{count:5}  {answer:3}  {criterion}")
    totals = Counter(each.answer for each in outcomes)
    print(", ".join(f"{count} {answer}" for answer, count in totals.most_common()))
    wrong = "" if answers is None else f", {remarks['WRONG']} wrong"
    longest = max(each.seconds for each in outcomes)
    print(f"{criteria.total()} of {len(paths)} decided{wrong}; the longest took {longest:.2f} s")
    return 1 if remarks["WRONG"] or remarks["CRASH"] else 0


if __name__ == "__main__":
    sys.exit(main())
