"""No task, however it ends, costs another its result."""

import os
import select

from cli.worker_tasks import misbehave

from clef.cli.workers import run_tasks


def test_a_worker_is_reused_until_it_dies(capfd):
    manners = ["fine", "fine", "crash", "exit", "fine"]
    endings = list(run_tasks(misbehave, manners, jobs=1, timeout=60))
    assert [ending.index for ending in endings] == [0, 1, 2, 3, 4]
    assert [ending.failure for ending in endings] == [
        *(None, None, "crashed with signal 9 (Killed)", "exited with status 7", None)
    ]
    assert endings[0].last == endings[1].last == endings[2].last != endings[4].last
    assert capfd.readouterr().out == ""


def test_a_hung_task_is_ended_with_its_children(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    endings = {e.index: e for e in run_tasks(misbehave, [pipe, "fine"], jobs=2, timeout=2)}
    assert (endings[0].failure, endings[1].failure) == ("timed out after 2 s", None)
    # The pipe closes only when the worker and its child have both ended.
    assert select.select([reader], [], [], 60)[0]
    assert os.read(reader, 100) == b"started"
    assert select.select([reader], [], [], 60)[0]
    assert os.read(reader, 100) == b""
    os.close(reader)
