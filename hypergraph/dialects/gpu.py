"""The operations of a GPU, and a model that runs a kernel's threads from barrier to barrier.

On the host:
    gpu.allocate   count -> a buffer on the device, which `gpu.free` frees
    gpu.upload     the host's buffer, the device's, count. `gpu.download` copies the other way
    gpu.launch     three counts of blocks, arguments. Each of a block's `threads` runs `callee`
In a kernel:
    gpu.index      -> the `thread_id`, `block_id` or `grid_dim`, as `of` says, along an `axis`
    gpu.shared     -> a buffer of `count` elements, which is one for the whole block
    gpu.barrier    no thread goes on until all of its block have come
"""

from collections.abc import Sequence
from itertools import groupby, product
from typing import Any

import numpy as np

from clef.hypergraph.convergence import BARRIER, has_barrier
from clef.hypergraph.dialects.running import Frame, Runner
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.machine import Memory, storage_dtype
from clef.hypergraph.types import element_of

PREFIXES = ("gpu",)


class DeviceMemory:
    """The host cannot read it."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory


def _unset(count: int, buffer: Wire) -> Memory:
    """What was never written must not pass for zeros."""
    element = element_of(buffer.type)
    return Memory(np.full(count, np.nan if element.is_float else 85, storage_dtype(element)))


def run(runner: Runner, op: Op, values: list[Any], _: Frame) -> list[Any]:
    match op.name:
        case "gpu.allocate":
            runner.machine.allocated.add(memory := _unset(values[0], op.output))
            return [DeviceMemory(memory)]
        case "gpu.free":
            runner.machine.free(values[0].memory)
        case "gpu.upload" | "gpu.download":
            host, device, count = values[0], values[1].memory, values[2]
            source, destination = (host, device) if op.name == "gpu.upload" else (device, host)
            for each in (source, destination):
                each.read(count - 1)
            destination.cells[:count] = source.cells[:count]
            runner.machine.transfers += 1
        case "gpu.launch":
            if any(isinstance(each, Memory) for each in values):
                raise MalformedGraphError("a kernel is given the host's memory", op.location)
            given = [each.memory if isinstance(each, DeviceMemory) else each for each in values[3:]]
            launch(runner, op.attributes["callee"], values[:3], op.attributes["threads"], given)
        case _:
            raise MalformedGraphError(f"{op.name} is outside a kernel's own regions", op.location)
    return []


def launch(
    runner: Runner, name: str, blocks: Sequence[int], threads: Sequence[int], given: Sequence[Any]
) -> None:
    body = runner.graph.function(name).body
    asked = [op for op in body.ops if op.name in ("gpu.index", "gpu.shared")]
    rest = Region((), tuple(op for op in body.ops if op not in asked), ())
    for block in product(*map(range, blocks)):
        common: Frame = dict(zip(body.parameters, given, strict=True))
        for op in (each for each in asked if each.name == "gpu.shared"):
            common[op.output] = _unset(op.attributes["count"], op.output)
        frames = []
        for thread in product(*map(range, threads)):
            places = {"thread_id": thread, "block_id": block, "grid_dim": blocks}
            own = {
                op.output: places[op.attributes["of"]][op.attributes["axis"]]
                for op in asked
                if op.name == "gpu.index"
            }
            frames.append(common | own)
        _together(runner, rest, frames)


def _together(runner: Runner, region: Region, frames: list[Frame]) -> None:
    """One thread runs as far as it can before the next starts, so a missing barrier shows."""
    for waits, run_ in groupby(region.ops, has_barrier):
        ops = [*run_]
        if not waits:
            for frame, op in product(frames, ops):
                runner.step(op, frame)
            continue
        for op in (each for each in ops if each.name != BARRIER):
            if len(choices := {frame[op.inputs[0]] for frame in frames}) > 1:
                raise MalformedGraphError("a block's threads part before a barrier", op.location)
            _control(runner, op, choices.pop(), frames)


def _control(runner: Runner, op: Op, choice: int, frames: list[Frame]) -> None:
    def move(sources: Sequence[Wire], destinations: Sequence[Wire]) -> None:
        for frame in frames:
            frame.update(zip(destinations, [frame[wire] for wire in sources], strict=True))

    if op.name == "branch":
        _together(runner, arm := op.regions[not choice], frames)
        move(arm.results, op.outputs)
        return
    body = op.regions[0]
    move(op.inputs[1:], body.parameters[1:])
    for index in range(choice):
        for frame in frames:
            frame[body.parameters[0]] = index
        _together(runner, body, frames)
        move(body.results, body.parameters[1:])
    move(body.parameters[1:], op.outputs)
