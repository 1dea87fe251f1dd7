"""Ariel and Prospero: each scenario natively, by direct evaluation and in the interpreter."""

import io
import subprocess
import time
from pathlib import Path

import pytest

from clef import Options, pipeline
from clef.frontends.clef.checking import read
from clef.frontends.clef.evaluation import evaluate
from clef.hypergraph.interpreter import Interpreter
from tests.frontends.clef.agreement import Outcome

SCENARIOS = Path(__file__).with_name("scenarios.clef")
WELL = 3  # the status that its main part gives

pytestmark = pytest.mark.xdist_group("actors")


def line_of(text):
    (number,) = (n for n, line in enumerate(SCENARIOS.read_text().splitlines(), 1) if text in line)
    return number


def kahn(count):
    total = 1
    for n in range(1, count + 1):
        total = (total * 31 + n * n - n) % 1000003
    return f"{total}\n"


SERVER = f"The actor of line {line_of('MailboxProcessor.StartWith')} has failed, and"
FLOODED = "0 faults, {} in order, extra: false\n"
# The arguments, the status, the output, and parts of the errors with how often they occur.
EXPECTED = [
    ("flood 6", WELL, FLOODED.format(48) * 4, {}),
    ("gather 2", WELL, "32\n", {}),
    ("fairness", WELL, "4\n", {}),
    (
        "bounded",
        WELL,
        "[true; true; true; false; false] 3\ngot 1\ngot 2\ngot 3\n",
        {f":{line_of('small <! 6')}:": 1, "MailboxFullException": 1},
    ),
    ("timers", WELL, "None\n0\nwoke 30\nwoke 60\nwoke 90\nNone Some 7\n", {}),
    (
        "restarts",
        WELL,
        "1\n2\n3\nNone\nfalse\n",
        {"IndexOutOfRange": 3, f"{SERVER} starts again": 2, f"{SERVER} stops": 1},
    ),
    ("escalation", WELL, "5\nNone\n0 false\n", {"at 0": 1, "so does its parent": 1, "again": 1}),
    ("orphan", 1, "", {"so does its parent": 1}),
    ("crowded", WELL, "20\n", {"so does its parent": 1, "starts again": 1}),
    ("callers", 1, "[|None; None; None|]\n", {f"line {line_of('let get ')}: ActorException": 1}),
    ("tiers", WELL, "1\n" * 4, {}),
    ("cycle", 1, "", {"wait for one another": 1, f"line {line_of('| Ask (peer')}: the actor": 2}),
    ("unanswered", 1, "", {f"line {line_of('unanswered')}: the main program waits for": 1}),
    ("sharing 3", WELL, "3\n", {}),
    ("kahn 9", WELL, kahn(9), {}),
    ("misuse 1", 1, "sent\nsent\n", {f"line {line_of('do! channel.Send n')}: the actor": 1}),
]


@pytest.fixture(scope="module")
def compilation():
    return pipeline.compile_graph(pipeline.load(SCENARIOS))


@pytest.fixture(scope="module")
def executable(compilation):
    return pipeline.executable(compilation.source, Options())


@pytest.fixture(scope="module")
def program():
    return read(SCENARIOS)


def native(executable, words, threads=2, **environment):
    command, environment["CLEF_THREADS"] = [executable, *words.split()], str(threads)
    run = subprocess.run(
        command, input="", capture_output=True, text=True, timeout=30, env=environment
    )
    return Outcome(run.returncode, run.stdout, run.stderr)


def evaluated(program, words):
    out, err = io.BytesIO(), io.BytesIO()
    status = evaluate(program, words.split(), io.BytesIO(), out, err)
    return Outcome(status, out.getvalue().decode(), err.getvalue().decode())


def assert_is(outcome, status, out, errors):
    assert outcome[:2] == (status, out), outcome.err
    assert {part: outcome.err.count(part) for part in errors} == errors, outcome.err
    assert errors or not outcome.err


@pytest.mark.parametrize(
    ("words", "status", "out", "errors"), EXPECTED, ids=[e[0] for e in EXPECTED]
)
def test_scenario(executable, program, monkeypatch, words, status, out, errors):
    """Real threads leave the order of sleepers to the machine, so that is tested by seeds alone."""
    for threads in (1, 2, 8) * (words not in ("timers", "bounded")):
        assert_is(native(executable, words, threads), status, out, errors)
    for seed in range(12):
        assert_is(native(executable, words, CLEF_SEED=str(seed)), status, out, errors)
    if words != "fairness":  # which takes thousands of turns
        monkeypatch.setenv("CLEF_SEED", "1")
        assert_is(evaluated(program, words), status, out, errors)


def test_a_blocked_call_does_not_spin(executable):
    trace = native(executable, "tiers", CLEF_SEED="1", CLEF_TRACE="1").err
    assert 12 < trace.count("turn of") < 100


def test_timers_and_bounds_on_real_threads(executable):
    lines = native(executable, "timers").out.splitlines()
    assert {"None", "0", "woke 30", "woke 60", "woke 90"} < {*lines}
    assert "got 3" in native(executable, "bounded").out


@pytest.mark.sampled(5)
@pytest.mark.parametrize("words", ["restarts", "crowded", "timers", "kahn 9", "bounded"])
def test_all_memory_is_reclaimed(compilation, words):
    interpreter = Interpreter(compilation.scheduled, io.StringIO(), io.StringIO())
    assert interpreter.script(words.split()) == WELL
    assert len(interpreter.machine.allocated) == 0


@pytest.mark.slow
def test_ten_million_messages_on_eight_threads(executable):
    assert native(executable, "flood 312500", 8) == (WELL, FLOODED.format(2_500_000) * 4, "")


def test_the_tasks_of_one_actor_never_overlap(executable):
    assert native(executable, "gather 20000", 8) == (WELL, "320000\n", "")


def test_shared_references_survive_races(executable):
    assert native(executable, "sharing 200000", 8) == (WELL, "3\n", "")


def test_a_pipeline_gives_one_output_under_every_schedule(executable):
    outcomes = {native(executable, "kahn 20000", threads) for threads in (1, 2, 8)}
    outcomes |= {native(executable, "kahn 20000", CLEF_SEED=str(seed)) for seed in range(8)}
    assert outcomes == {(WELL, kahn(20000), "")}
    assert "one writer and one reader" in native(executable, "misuse 2").err


def test_a_seed_replays_its_trace_and_seeds_differ(executable, program, monkeypatch):
    def traced(seed, threads):
        return native(executable, "race", threads, CLEF_SEED=str(seed), CLEF_TRACE="1")

    runs = [traced(seed, 1) for seed in range(20)]
    assert runs == [traced(seed, 8) for seed in range(20)]
    assert len({run.out for run in runs}) > 10
    assert {"".join(sorted(run.out)) for run in runs} == {"aaabbbccc"}
    assert runs[5].err.count("turn of actor") > 12
    monkeypatch.setenv("CLEF_SEED", "5")
    monkeypatch.setenv("CLEF_TRACE", "1")
    assert evaluated(program, "race") == runs[5]


def waiting(executable, words, threads):
    """A process that has printed its line, and waits for input."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([executable, *words.split()], env={"CLEF_THREADS": threads}, **pipes)
    assert process.stdout.readline()
    return process


def figures(process, name):
    threads = Path(f"/proc/{process.pid}/task").glob("*/status")
    lines = (line for each in threads for line in each.read_text().splitlines())
    return [int(line.split()[1]) for line in lines if line.startswith(name)]


@pytest.mark.slow
def test_a_million_idle_actors_fit_in_512_mb(executable):
    with waiting(executable, "idle 1000000", "2") as process:
        assert figures(process, "VmHWM")[0] < 512_000_000 / 1024


def test_idle_workers_sleep(executable):
    with waiting(executable, "idle 10", "8") as process:
        readings = []
        while len(readings) < 100 and (len(readings) < 3 or readings[-3] != readings[-1]):
            time.sleep(0.1)
            names = "voluntary_ctxt", "nonvoluntary_ctxt"
            readings.append([figures(process, name) for name in names])
        assert len(readings[-1][0]) == 8
        assert len(readings) < 100


def test_failures_leave_no_memory_behind(executable):
    peaks = []
    for count in (500, 10_000):
        with waiting(executable, f"failures {count}", "1") as process:
            peaks.append(figures(process, "VmHWM")[0])
    assert peaks[1] < peaks[0] + 4096


def test_no_actor_holds_a_parallel_construct(compilation):
    functions = compilation.mlir.split("func.func ")
    (team,) = (each for each in functions if "scf.parallel" in each)
    assert not team.startswith("private @coroutine")
    callees = {op.attributes.get("callee") for op in compilation.scheduled.walk()}
    (holder,) = (f for f in compilation.scheduled.functions if f"@{f.name}(" in team.split("\n")[0])
    assert holder.name in ("program", *(name for name in callees if str(name).startswith("system")))
    assert sum("points" in each.attributes for each in compilation.scheduled.functions) > 20
