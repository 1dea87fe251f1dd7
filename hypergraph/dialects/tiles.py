"""The operations of `aie`, and a simulator of a placed design.

`aie.launch` runs the design that is its `callee` on some buffers. A design is a function of:

- `aie.tile`: the `tile` at a column and a row. Row 0 has the shims.
- `aie.buffer`: `length` of an `element` in a tile's memory. `aie.local` gives it to that core.
- `aie.objectfifo`: `depth` such blocks, from a tile to each of its `consumers`. A core waits for
  its next block with `aie.objectfifo.acquire`, and lets it go with `aie.objectfifo.release`.
- `aie.core`: a tile's program.
- `aie.runtime_sequence`: `transfers` between the buffers and the shims' FIFOs, which all start at
  once. The launch ends when those that are `awaited` have.

Each core and transfer runs until it must wait. A FIFO has one writer, and no wait has an
alternative, so whether a design deadlocks does not depend on the order in which they take turns.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from clef.hypergraph.dialects.running import Frame, Runner
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Function, Op, Region
from clef.hypergraph.machine import Memory, storage_dtype
from clef.hypergraph.types import Scalar

PREFIXES: tuple[str, ...] = ("aie",)

type _Tile = tuple[int, int]
# It yields what it waits for.
type _Process = Iterator[str]


class DeadlockError(MalformedGraphError):
    """A design in which nothing can go on, though its results are not all back."""


def run(runner: Runner, op: Op, values: list[Any], frame: Frame) -> list[Any]:
    if op.name != "aie.launch":
        raise MalformedGraphError(f"{op.name} has a meaning only in a design", op.location)
    design = runner.graph.function(op.attributes["callee"])
    _check_resources(design)
    _Simulation(runner, design).launch(op, values)
    return []


def _check_resources(design: Function) -> None:
    """From the design alone, whatever the rules found. A FIFO has its blocks at each end."""
    used: Counter[tuple[_Tile, str]] = Counter()
    for op in design.body.ops:
        own = op.attributes
        if op.name == "aie.core":
            used.update(
                {(own["tile"], "cores"): 1, (own["tile"], "memory_bytes"): own["stack_bytes"]}
            )
        elif op.name in ("aie.buffer", "aie.objectfifo"):
            size = Scalar(own["element"]).bytes * own["length"] * own.get("depth", 1)
            consumers = own.get("consumers", ())
            used.update({(tile, "memory_bytes"): size for tile in (own["tile"], *consumers)})
            used.update((tile, "channels_in") for tile in consumers)
            used[own["tile"], "channels_out"] += bool(consumers)
    limits = {"cores": 1, **design.attributes}
    shims = dict.fromkeys(("channels_in", "channels_out"), limits["shim_channels"]) | {"cores": 0}
    for (tile, resource), amount in used.items():
        # A shim's blocks are in the host's memory.
        if amount > (most := (limits if tile[1] else shims).get(resource, amount)):
            problem = f"tile {tile} is given {amount} for `{resource}`, and has {most}"
            raise MalformedGraphError(f"{design.name}: {problem}")


def _block(op: Op) -> Memory:
    return Memory(
        np.zeros(op.attributes["length"], storage_dtype(Scalar(op.attributes["element"])))
    )


class _Fifo:
    """One ring, as between neighbours that share memory. A DMA would only add room."""

    def __init__(self, op: Op) -> None:
        self.name, self.length = op.attributes["name"], op.attributes["length"]
        self.producer, self.consumers = op.attributes["tile"], op.attributes["consumers"]
        self._ring = [_block(op).cells for _ in range(op.attributes["depth"])]
        ends = [(self.producer, "Produce"), *((tile, "Consume") for tile in self.consumers)]
        self.released = dict.fromkeys(ends, 0)
        self.held: dict[tuple[_Tile, str], Memory] = {}

    def acquire(self, tile: _Tile, port: str) -> _Process:
        if (tile, port) not in self.released:
            raise MalformedGraphError(f"tile {tile} is not the `{port}` end of {self.name}")
        made, own = (self.producer, "Produce"), self.released[tile, port]
        if port == "Produce":
            while own - min(self.released.values()) >= len(self._ring):
                yield f"tile {tile} waits for room in {self.name}"
        else:
            while own >= self.released[made]:
                yield f"tile {tile} waits for a block of {self.name}"
        self.held.setdefault((tile, port), Memory(self._ring[own % len(self._ring)]))

    def release(self, tile: _Tile, port: str) -> None:
        if (tile, port) not in self.held:
            raise MalformedGraphError(f"tile {tile} releases a block of {self.name} that it lacks")
        self.held.pop((tile, port)).freed = True
        self.released[tile, port] += 1


class _Simulation:
    def __init__(self, runner: Runner, design: Function) -> None:
        self._runner, self._ops = runner, design.body.ops
        self._fifos = {op.attributes["name"]: _Fifo(op) for op in self._all("aie.objectfifo")}
        self._buffers = {
            (op.attributes["tile"], op.attributes["name"]): _block(op)
            for op in self._all("aie.buffer")
        }

    def _all(self, name: str) -> list[Op]:
        return [op for op in self._ops if op.name == name]

    def launch(self, launch: Op, buffers: Sequence[Memory]) -> None:
        (sequence,) = self._all("aie.runtime_sequence")
        transfers = {
            name: self._transfer(self._fifos[name], buffers[at], offset, length)
            for name, at, offset, length, _ in sequence.attributes["transfers"]
        }
        cores = [
            self._region(c.attributes["tile"], c.regions[0], {}) for c in self._all("aie.core")
        ]
        waits = dict.fromkeys([*transfers.values(), *cores], "")
        while any(transfers[name] in waits for name in sequence.attributes["awaited"]):
            before = self._progress(), len(waits)
            waits = {each: wait for each in waits if (wait := next(each, None))}
            if before == (self._progress(), len(waits)):
                raise DeadlockError(f"deadlock: {'; '.join(waits.values())}", launch.location)

    def _progress(self) -> int:
        return sum(sum(fifo.released.values()) for fifo in self._fifos.values())

    def _transfer(self, fifo: _Fifo, buffer: Memory, offset: int, length: int) -> _Process:
        end = (fifo.consumers[0], "Consume") if fifo.producer[1] else (fifo.producer, "Produce")
        for start in range(offset, offset + length, fifo.length):
            yield from fifo.acquire(*end)
            for at in range(fifo.length):
                if end[1] == "Produce":
                    fifo.held[end].write(at, buffer.read(start + at))
                else:
                    buffer.write(start + at, fifo.held[end].read(at))
            fifo.release(*end)

    def _region(self, tile: _Tile, region: Region, frame: Frame) -> _Process:
        for op in region.ops:
            own = op.attributes
            if op.name == "aie.objectfifo.acquire":
                yield from self._fifos[own["name"]].acquire(tile, own["port"])
                frame[op.output] = self._fifos[own["name"]].held[tile, own["port"]]
            elif op.name == "aie.objectfifo.release":
                self._fifos[own["name"]].release(tile, own["port"])
            elif op.name == "aie.local":
                if (tile, own["name"]) not in self._buffers:
                    raise MalformedGraphError(f"tile {tile} has no buffer {own['name']}")
                frame[op.output] = self._buffers[tile, own["name"]]
            elif op.name == "for" and any("." in each.name for each in op.regions[0].ops):
                for index in range(frame[op.inputs[0]]):
                    frame[op.regions[0].parameters[0]] = index
                    yield from self._region(tile, op.regions[0], frame)
            else:
                self._runner.step(op, frame)
