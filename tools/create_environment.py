"""Install the conda packages of an environment file into a prefix, with no conda on the machine.

Usage: create_environment.py ENVIRONMENT.yml PREFIX
"""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(description: Path, prefix: Path) -> None:
    environment = yaml.safe_load(description.read_text(encoding="utf-8"))
    records = await rattler.solve(
        environment["channels"],
        [spec for spec in environment["dependencies"] if isinstance(spec, str)],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix.resolve(), show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
