"""MLIR's own parser, verifier and printer, through its Python bindings."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from clef.frontends.mlir.bounds import require_within_limits
from clef.frontends.mlir.forking import Abandon, in_fork
from clef.frontends.mlir.generic import GENERIC_NAME, Operation, parse
from clef.frontends.mlir.templates import has_known_regions
from clef.hypergraph.errors import ClefError, Location, Refusal
from clef.hypergraph.inputs import Text, decoded, read_bytes
from clef.hypergraph.limits import MLIR_BYTES, MLIR_NESTING

# `lift-cf-to-scf` may nest a function as deep as it has blocks, and then recurses over it.
MOST_LIFTED_BLOCKS = 5000
_UNKNOWN = "clef_disguised."
_RESOURCES = "{-#\n"
_GENERIC = {"print_generic_op_form": True, "enable_debug_info": True, "use_local_scope": True}


def source_of(path: Path) -> str:
    data = read_bytes(path, MLIR_BYTES, 0 if path == Path("-") else None)
    if data.startswith(b"ML\xefR"):
        raise Refusal("this is bytecode; `mlir-opt` turns it into text", Location(str(path)))
    return decoded(data, str(path))


def _bindings(file: str) -> Any:
    try:
        from mlir import ir
    except ImportError:
        cause = "reading MLIR needs its Python bindings: conda-forge's mlir-python-bindings"
        raise ClefError(cause, Location(file)) from None
    return ir


@contextmanager
def _module(text: str, file: str, abandon: Abandon | None = None) -> Iterator[Any]:
    """Some operations' parsers crash after they have reported an error, so `abandon` gets it."""
    ir = _bindings(file)
    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        context.enable_multithreading(False)
        context.emit_error_diagnostics = abandon is not None

        def reported(diagnostic: Any) -> bool:
            if abandon and diagnostic.severity == ir.DiagnosticSeverity.ERROR:
                abandon(_refusal(diagnostic, file))
            return False

        try:
            with context.attach_diagnostic_handler(reported):
                module = ir.Module.parse(text)
        except ir.MLIRError as error:
            refusals = (_refusal(each, file) for each in error.error_diagnostics)
            raise next(refusals, Refusal("MLIR cannot parse this", Location(file))) from None
        context.emit_error_diagnostics = False
        yield module


def _refusal(diagnostic: Any, file: str) -> Refusal:
    place = re.search(r'"-":(\d+):(\d+)', str(diagnostic.location))
    try:
        cause = diagnostic.message
    except UnicodeDecodeError as error:  # it quotes what an escape stands for
        cause = error.object.decode(errors="replace")
    hint = "; an unknown dialect must be in generic form" * ("custom op" in cause)
    return Refusal(cause + hint, Location(file, *map(int, place.groups() if place else ())))


def read(text: str, file: str) -> tuple[Operation, str]:
    """The module, with structured control in place of `affine` and `cf`; and its resources."""
    require_within_limits(Text(file, text))
    _bindings(file)  # imported once, and not in each fork
    generic, resources = in_fork(partial(_generic, text, file), Location(file))
    return parse(generic, file), resources


def _generic(text: str, file: str, abandon: Abandon) -> tuple[str, str]:
    with _module(text, file, abandon) as module:
        whole = module.operation.get_asm() if "{-#" in text else ""
        generic = module.operation.get_asm(**_GENERIC)
        may_change = '"affine.' in generic or "^bb1" in generic
        if may_change and _structure(module.operation, parse(generic, file)):
            generic = module.operation.get_asm(**_GENERIC)
    return generic, whole[whole.rfind(_RESOURCES) :] if _RESOURCES in whole else ""


def _structure(module: Any, tree: Operation) -> bool:
    """Whether any function changed. One in which a pass fails or nests too deep stays as it was."""
    from mlir import ir, passmanager

    changed = False
    pairs = zip([*module.regions[0].blocks[0]], tree.regions[0][0].operations, strict=True)
    for own, operation in pairs:
        if operation.name == "builtin.module":
            changed |= _structure(own, operation)
        elif operation.name == "func.func" and (passes := ",".join(_passes(operation))):
            copy = own.operation.clone(ip=ir.InsertionPoint(own))
            is_structured = False
            with suppress(ir.MLIRError):
                passmanager.PassManager.parse(f"func.func({passes})").run(copy)
                is_structured = _depth(copy.operation) <= MLIR_NESTING.most
            (own if is_structured else copy).operation.erase()
            changed |= is_structured
    return changed


def _depth(operation: Any) -> int:
    depth, level = 0, [operation]
    while level := [e for op in level for region in op.regions for block in region for e in block]:
        depth += 1
    return depth


def _passes(function: Operation) -> Iterator[str]:
    """A pass would also go into regions of unknown kind, so it runs only if they need none."""
    everything = [*function.walk()]
    unknown = [
        e for op in everything if op.regions and not has_known_regions(op) for e in op.walk()
    ]
    for name, taken_from in (("lower-affine", _affine), ("lift-cf-to-scf", _jumps)):
        taken = [each for op in everything for each in taken_from(op)]
        if taken_from is _jumps and len(taken) > MOST_LIFTED_BLOCKS:
            continue
        if taken and all(map(_survives, taken)) and not any(map(taken_from, unknown)):
            yield name


def _affine(op: Operation) -> list[Operation]:
    return [op] * (op.dialect == "affine")


def _jumps(op: Operation) -> list[Operation]:
    return [e for blocks in op.regions if blocks[1:] for b in blocks for e in b.operations[-1:]]


def _survives(op: Operation) -> bool:
    """The passes drop the attributes of other dialects, and switch on an index."""
    return (
        op.dialect in ("affine", "cf", "func", "scf")
        and not any("." in name for name in op.attributes)
        and not (op.name == "cf.switch" and int(op.operand_types[0].lstrip("sui")) > 64)
    )


def tidied(text: str, file: str, generic: Collection[str] = ()) -> str:
    """Verified, and in each known operation's own syntax, but for those that stay `generic`."""
    try:
        with _module(text, file) as module:
            printed = str(module.operation.get_asm())
    except Refusal as refusal:
        raise ClefError(f"the output does not verify: {refusal.message}", Location(file)) from None
    if names := {name for name in generic if f" {name}" in printed}:
        # MLIR prints them so if it does not know them. Their neighbours may then fail to verify.
        disguised = GENERIC_NAME.sub(lambda e: f'"{_UNKNOWN * (e[1] in names)}{e[1]}"(', text)
        with suppress(Refusal), _module(disguised, file) as module:
            return str(module.operation.get_asm()).replace(f'"{_UNKNOWN}', '"')
    return printed
