"""The scheduling passes, in order."""

from collections.abc import Callable

from clef.hypergraph.convergence import convergent
from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.machines import as_machines
from clef.hypergraph.modules import is_module
from clef.hypergraph.order import reads_first
from clef.hypergraph.schedule.buffers import assign_buffers
from clef.hypergraph.schedule.entry import add_entry
from clef.hypergraph.schedule.filters import fuse_filters
from clef.hypergraph.schedule.forks import assign_forks, group_forks
from clef.hypergraph.schedule.gpu.passes import assign_kernels
from clef.hypergraph.schedule.heap import lay_out_objects
from clef.hypergraph.schedule.lanes import assign_lanes
from clef.hypergraph.schedule.legalise import legalise
from clef.hypergraph.schedule.module import passes as module
from clef.hypergraph.schedule.ownership import place_counts
from clef.hypergraph.schedule.pruning import prune
from clef.hypergraph.schedule.splitting import split
from clef.hypergraph.schedule.strips import assign_strips
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.schedule.tasks import group_tasks
from clef.hypergraph.schedule.threads import assign_threads
from clef.hypergraph.sinking import sink
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.waits import has_actors

PASSES: list[Callable[[Hypergraph, Target], Hypergraph]] = [
    lambda graph, _: fuse_filters(graph),
    lambda graph, _: reads_first(graph),
    lambda graph, _: as_machines(graph),
    group_tasks,
    lambda graph, _: group_forks(graph),
    assign_strips,
    assign_buffers,
    assign_kernels,
    lambda graph, _: place_counts(graph),
    lambda graph, _: lay_out_objects(graph),
    lambda graph, _: assign_forks(graph),
    lambda graph, _: add_entry(graph),
    lambda graph, _: prune(graph),
    assign_threads,
    assign_lanes,
    legalise,
    lambda graph, _: prune(graph),
    lambda graph, _: sink(graph),
    lambda graph, _: split(graph),
    lambda graph, _: prune(graph),
    lambda graph, _: convergent(graph),
]


def schedule(graph: Hypergraph, target: Target) -> Hypergraph:
    if is_module(graph):
        return module.schedule(graph, target)
    # The threads of a program that has actors are its scheduler's.
    left_out = [group_tasks, assign_threads] * has_actors(graph)
    # And a device is driven from one thread.
    left_out += [group_tasks] * any(op.attributes.get(REALIZATION) == "gpu" for op in graph.walk())
    for one_pass in PASSES:
        graph = graph if one_pass in left_out else one_pass(graph, target)
    return graph
