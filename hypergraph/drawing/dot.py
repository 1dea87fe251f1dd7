"""A diagram as DOT text.

A program's own text goes only into HTML-like labels, through `_font`. Each element's classes say
what it is, and `r7` that it shows row 7 of the outline.
"""

import html
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clef.hypergraph.drawing.diagram import (
    LAST_PORT,
    Diagram,
    Frame,
    Hub,
    Link,
    Node,
    Port,
    regions_of,
)
from clef.hypergraph.drawing.outline import Part, clipped, legible
from clef.hypergraph.estimate import INDEPENDENT
from clef.hypergraph.graph import Function, Kind, Op, Wire
from clef.hypergraph.modules import KEPT, TEXT
from clef.hypergraph.operations import CROSSING, DELAY, DENSE, FEEDBACK, LOOPS
from clef.hypergraph.types import Array, Buffer, Reference, State, Tensor, Type, Vector


class Note(NamedTuple):
    """What is known of a region."""

    shape: str
    realization: str
    reason: str


class _Tone(NamedTuple):
    line: str
    fill: str
    ground: str


_INK, _FAINT, _STATE, _FACT, _CROSSING = "#1f2937", "#6b7280", "#e8730c", "#a21caf", "#dc2626"
_TONES = {
    "plain": _Tone("#b6bec9", "#ffffff", "#ffffff"),
    "function": _Tone("#9aa5b4", "#e5e9ef", "#fbfcfd"),
    "branch": _Tone("#c3bba8", "#f1ede2", "#fbf9f4"),
    "sequential": _Tone("#7fa3d6", "#d9e7fb", "#f2f7fe"),
    "dense": _Tone("#56ab7d", "#cdeedb", "#effaf3"),
    "irregular": _Tone("#a48ad8", "#e6dcfa", "#f7f3fe"),
    "effect": _Tone("#eba462", "#fff3e6", "#fff3e6"),
}
_WIRES: dict[type, tuple[str, str, float]] = {
    State: ("state", _STATE, 2.4),
    **dict.fromkeys((Array, Buffer, Tensor), ("array", "#2f6fd0", 1.5)),
    Vector: ("vector", "#0d9488", 1.5),
    Reference: ("reference", "#7c5cc4", 1.1),
}
# These have one advance width, so a picture fits its labels on any system.
_FONT = 'fontname="DejaVu Sans Mono,Menlo,Liberation Mono,monospace" fontsize=11'
_HEADING = f"""digraph hypergraph {{
graph [{_FONT} newrank=true nodesep=0.16 ranksep=0.24 pad=0.15 nslimit=4 mclimit=0.5]
node [{_FONT} shape=plain fontcolor="{_INK}"]
edge [{_FONT} arrowsize=0.45]"""
# The attributes that are worth a node's width.
_SHOWN = ("predicate", "callee", "among", "operation", "combine", "axis", "position", "tag")
_QUOTED = ("format", "text")
_ARMS = {"branch": ("then", "else"), "contract": ("left", "right")}
_MOST_MEMBERS = 8


def dot_text(diagram: Diagram, notes: Mapping[Op, Note]) -> str:
    return "\n".join([_HEADING, *_Writer(diagram, notes).lines(), "}\n"])


def title_of(part: Part) -> str:
    op = part.subject
    if not isinstance(op, Op):
        return part.title
    if op.name == KEPT:
        return str(op.attributes["name"])
    if op.name == TEXT:
        names = re.findall(r'^(?:[^"\n]*= )?"?([A-Za-z_]\w*\.[\w.]+)', op.attributes["text"], re.M)
        return str(names[0 if op.regions else -1]) if names else op.name
    shown = [op.attributes.get(name) for name in _SHOWN]
    words = [str(each) for each in shown if isinstance(each, str | int)]
    words += (clipped(repr(op.attributes[name]), 22) for name in _QUOTED if name in op.attributes)
    return " ".join([op.name, *words])


def _font(text: str, colour: str = "", size: int = 0, *, bold: bool = False) -> str:
    # Graphviz expands \N and its kin even here.
    text = html.escape(legible(text.replace("\t", " "))).replace("\\", "\\\\") or " "
    text = f"<b>{text}</b>" if bold else text
    style = f' color="{colour}"' * bool(colour) + f' point-size="{size}"' * bool(size)
    return f"<font{style}>{text}</font>" if style else text


def _wrapped(text: str, colour: str) -> list[str]:
    return [
        _font(f" {line} ", colour, 9)
        for line in textwrap.wrap(text, 38, max_lines=4, placeholder="…")
    ]


def _table(rows: Sequence[Sequence[str]], style: str) -> str:
    """Of rows of cells, which need not line up."""
    padding = 3
    if len(rows) > 1:
        padding, rows = 0, [["<td>", _table([each], 'border="0"'), "</td>"] for each in rows]
    body = "".join(f"<tr>{''.join(each)}</tr>" for each in rows)
    return f'<table {style} cellborder="0" cellspacing="0" cellpadding="{padding}">{body}</table>'


def _stroke(type_: Type) -> tuple[str, str, float]:
    return _WIRES.get(type(type_), ("scalar", "#8b95a3", 0.9))


class _Writer:
    def __init__(self, diagram: Diagram, notes: Mapping[Op, Note]) -> None:
        self._diagram, self._outline, self._notes = diagram, diagram.outline, notes
        self._names = {node: f"n{at}" for at, node in enumerate(diagram.nodes)}
        self._folds = {
            node: at for at, node in enumerate(e for e in diagram.nodes if e.role == "folded")
        }
        self._linked = {link.head for link in diagram.links if link.wire}
        facts = (self._outline.graph.facts[hub.fact] for hub in diagram.hubs)
        self._independent = {w for fact in facts if fact.kind == INDEPENDENT for w in fact.members}
        self._frames = 0

    def lines(self) -> Iterator[str]:
        yield from self._contents(self._diagram.top)
        yield from map(self._link, self._diagram.links)
        for hub in self._diagram.hubs:
            style = f'dir=none style=dashed color="{_FACT}" class="spoke j{hub.fact}"'
            yield from (f"{self._tail(port)} -> j{hub.fact} [{style}]" for port in hub.spokes)

    def _contents(self, frame: Frame) -> Iterator[str]:
        for each in frame.contents:
            if isinstance(each, Frame):
                self._frames += 1
                yield f"subgraph cluster{self._frames} {{"
                yield f"graph [{self._frame_style(each)}]"
                yield from self._contents(each)
                yield "}"
            else:
                yield self._hub(each) if isinstance(each, Hub) else self._node(each)

    def _frame_style(self, frame: Frame) -> str:
        shape = self._shape(frame.part)
        tone, row = _TONES[shape], frame.part.row
        if frame.arm is None:
            fill = f'style="rounded,filled" color="{tone.line}" fillcolor="{tone.ground}"'
            return f'{fill} margin=7 label="" class="frame {shape} r{row}"'
        label = _font(_arm_name(frame.part, frame.arm), _FAINT, 9)
        return f'style="rounded,dashed" margin=6 labeljust=l label=<{label}> class="arm"'

    def _shape(self, part: Part) -> str:
        op = part.subject
        if not isinstance(op, Op):
            return "function"
        if op in self._notes:
            return self._notes[op].shape
        is_independent = op.name == "for" and not self._independent.isdisjoint(op.outputs)
        if op.name in (*DENSE, "parallel") or is_independent or op.attributes.get("independent"):
            return "sequential" if op.name == "scatter" else "dense"
        if op.regions:
            return "sequential" if op.name in LOOPS else "branch"
        if op.name in (DELAY, FEEDBACK):
            return "sequential"
        return "effect" if any(isinstance(each.type, State) for each in op.outputs) else "plain"

    def _node(self, node: Node) -> str:
        part, tone = node.part, _TONES[self._shape(node.part)]
        op = part.subject if isinstance(part.subject, Op) else None
        is_crossing = op is not None and CROSSING in op.attributes and node.role != "foot"
        rows = [self._first_row(node)]
        if node.role != "foot" and (remarks := "<br/>".join(self._remarks(node))):
            rows.append([f"<td>{remarks}</td>"])
        if self._has_output_row(node):
            rows.append([*self._output_cells(node)])
        line, border = (_CROSSING, 2) if is_crossing else (tone.line, 1)
        style = f'style="rounded" border="{border}" color="{line}" bgcolor="{tone.fill}"'
        classes = [node.role, *["crossing"] * is_crossing, *[f"r{part.row}"] * bool(part.subject)]
        classes += [f"f{self._folds[node]}"] if node in self._folds else []
        classes += (f"c{row}" for row in dict.fromkeys(part.constants[:LAST_PORT]))
        return f'{self._names[node]} [class="{" ".join(classes)}" label=<{_table(rows, style)}>]'

    def _has_output_row(self, node: Node) -> bool:
        return len(node.outputs) > (node.role != "head")

    def _first_row(self, node: Node) -> list[str]:
        part, cells = node.part, []
        is_alone = len(node.outputs) == 1 and not self._has_output_row(node)
        if is_alone and node.outputs[0] in self._diagram.named:
            cells.append(f"<td>{self._name(node.outputs[0])}</td>")
        starts: dict[int, str] = {}
        if node.role != "foot":
            title = _font(clipped(title_of(part), 36), bold=node.role != "plain")
        elif len(regions := regions_of(part)) == 2 and len(node.inputs) > 1:
            title = _font(_arm_name(part, 0), _FAINT, 9)
            starts = {len(regions[0].results): _arm_name(part, 1)}
        else:
            word = "return" if isinstance(part.subject, Function) else "yield"
            title = _font(word if node.inputs else "end", _FAINT, 9)
        cells.append(f"<td>{title}</td>")
        for at, wire in enumerate(node.inputs[: LAST_PORT + 1]):
            cells += [f"<td>{_font(starts[at], _FAINT, 9)}</td>"] if at in starts else []
            if at == LAST_PORT < len(node.inputs) - 1:
                text = _font(f"+{len(node.inputs) - at} more", _FAINT, 9)
            elif constant := self._outline.constants.get(wire):
                text = _font(
                    clipped(str(constant.attributes.get("value", "any")), 14), "#9a3412", 10
                )
            elif Port(node, at) in self._linked:
                text = _font("•", _stroke(wire.type)[1])
            else:
                text = self._name(wire)
            cells.append(f'<td port="i{at}">{text}</td>')
        return cells

    def _output_cells(self, node: Node) -> Iterator[str]:
        for at, wire in enumerate(node.outputs[: LAST_PORT + 1]):
            is_rest = at == LAST_PORT < len(node.outputs) - 1
            rest = _font(f"+{len(node.outputs) - at} more", _FAINT, 9)
            yield f'<td port="o{at}">{rest if is_rest else self._name(wire)}</td>'

    def _name(self, wire: Wire) -> str:
        name, colour = self._outline.names([wire]), _stroke(wire.type)[1]
        if isinstance(wire.type, State):
            name += f" {clipped(wire.type.resource, 14)}"
        return _font(name, _FAINT if _stroke(wire.type)[0] == "scalar" else colour, 9)

    def _remarks(self, node: Node) -> Iterator[str]:
        part, op = node.part, node.part.subject
        if isinstance(op, Op) and CROSSING in op.attributes:
            yield _font(f"crossing {op.attributes[CROSSING]}", _CROSSING, 9, bold=True)
        if isinstance(op, Op) and (note := self._notes.get(op)):
            yield _font(f"{note.shape}, {note.realization}", size=9, bold=True)
            yield from _wrapped(note.reason, _INK)
        for kind in dict.fromkeys(region.kind for region in regions_of(part)):
            yield from [_font(f"{kind} region", _FAINT, 9)] * (kind is not Kind.ACYCLIC)
        if node.role == "folded":
            yield _font(f"[+] {part.size:,} operation{'s' * (part.size != 1)}", "#1d4ed8", 10)

    def _hub(self, hub: Hub) -> str:
        fact = self._outline.graph.facts[hub.fact]
        members = self._outline.names(fact.members[:_MOST_MEMBERS])
        more = f", … {len(fact.members)} in all" * (len(fact.members) > _MOST_MEMBERS)
        lines = [_font(fact.kind, _FACT, 9, bold=True), *_wrapped(f"{{{members}{more}}}", _FACT)]
        lines += _wrapped(", ".join(filter(None, fact.detail)), _INK)
        style = f'shape=box style="rounded,dashed,filled" color="{_FACT}" fillcolor="#fdf2ff"'
        size = 'height=0 margin="0.08,0.04"'
        return (
            f'j{hub.fact} [class="fact j{hub.fact}" {style} {size} label=<{"<br/>".join(lines)}>]'
        )

    def _tail(self, port: Port) -> str:
        has_cell = port.cell is not None and self._has_output_row(port.node)
        return self._names[port.node] + f":o{port.cell}:s" * has_cell

    def _link(self, link: Link) -> str:
        tail, head = self._tail(link.tail), self._names[link.head.node]
        head += f":i{link.head.cell}:n" * (link.head.cell is not None)
        if link.kind == "hidden":
            return f"{tail} -> {head} [style=invis]"
        if link.wire is None:
            style = 'style=dotted color="#111827" penwidth=1.5 arrowhead=vee weight=4 class="order"'
            return f"{tail} -> {head} [{style}]"
        kind, colour, width = _stroke(link.wire.type)
        ends = f"t{link.tail.node.part.row} h{link.head.node.part.row}"
        style = f'color="{colour}" penwidth={width} class="wire {kind} {ends}"'
        if kind == "state":
            style += " arrowsize=0.3 " + ("weight=6" if _consumes(link) else "style=dashed")
        if link.tail.node.rank > link.head.node.rank:
            # It closes a cycle. Written so, it leaves Graphviz the ranks that were budgeted for.
            return f"{head} -> {tail} [{style} dir=back]"
        return f"{tail} -> {head} [{style}]"


def _arm_name(part: Part, at: int) -> str:
    return _ARMS[part.title][at] if part.title in _ARMS else f"region {at + 1}"


def _consumes(link: Link) -> bool:
    """Otherwise the operation only reads the state."""
    node, wire = link.head.node, link.wire
    outputs = (each for op in node.part.operations() for each in op.outputs)
    return node.role == "foot" or any(wire and each.type == wire.type for each in outputs)
