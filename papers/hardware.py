"""The line that says where a measurement was made."""

import os
import platform
import re
from pathlib import Path


def describe_hardware() -> str:
    named = re.search(r"^model name\s*: *(.*\S)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor, cores = named[1] if named else platform.machine(), len(os.sched_getaffinity(0))
    system = f"{platform.system()} {platform.machine()}"
    return f"{processor}, {cores} cores, {system}, Python {platform.python_version()}"
