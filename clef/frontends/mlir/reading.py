"""MLIR's own parser, verifier and printer, through its Python bindings."""

import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from clef.frontends.mlir.generic import GENERIC_NAME, STRING, Operation, parse
from clef.frontends.mlir.templates import has_known_regions
from clef.hypergraph.errors import ClefError, Location, Refusal

STANDARD_INPUT = Path("-")
MOST_BYTES = 1 << 26
# MLIR's parser recurses, and has no limit of its own.
DEEPEST = 400
_NESTING = re.compile(rf"{STRING}|//.*|->|>=|[(\[{{<>}}\])]")
_UNKNOWN = "clef_disguised."
_RESOURCES = "{-#\n"
_GENERIC = {"print_generic_op_form": True, "enable_debug_info": True, "use_local_scope": True}


def source_of(path: Path) -> str:
    try:
        with open(sys.stdin.fileno() if path == STANDARD_INPUT else path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise Refusal(f"the file is over {MOST_BYTES >> 20} MiB", Location(str(path)))
        if data.startswith(b"ML\xefR"):
            raise Refusal("this is bytecode; `mlir-opt` turns it into text", Location(str(path)))
        return data.decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", error)
        raise Refusal(f"cannot read the file: {cause}", Location(str(path))) from None


@contextmanager
def _module(text: str, file: str) -> Iterator[Any]:
    try:
        from mlir import ir
    except ImportError:
        cause = "reading MLIR needs its Python bindings: conda-forge's mlir-python-bindings"
        raise ClefError(cause, Location(file)) from None
    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        context.enable_multithreading(False)
        try:
            module = ir.Module.parse(text)
        except ir.MLIRError as error:
            first = error.error_diagnostics[0]
            place = re.search(r'"-":(\d+):(\d+)', str(first.location))
            hint = "; an unknown dialect must be in generic form" * ("custom op" in first.message)
            where = Location(file, *map(int, place.groups() if place else ()))
            raise Refusal(first.message + hint, where) from None
        yield module


def read(text: str, file: str) -> tuple[Operation, str]:
    """The module, with structured control in place of `affine` and `cf`; and its resources."""
    depth = 0
    for token in _NESTING.finditer(text):
        depth = max(depth + (token[0] in "([{<") - (token[0] in ")]}>"), 0)
        if depth > DEEPEST:
            place = Location(file, text.count("\n", 0, token.start()) + 1)
            raise Refusal(f"brackets nest more than {DEEPEST} deep", place)
    with _module(text, file) as module:
        whole = module.operation.get_asm() if "{-#" in text else ""
        tree = parse(module.operation.get_asm(**_GENERIC), file)
        if _structure(module.operation, tree):
            tree = parse(module.operation.get_asm(**_GENERIC), file)
    return tree, whole[whole.rfind(_RESOURCES) :] if _RESOURCES in whole else ""


def _structure(module: Any, tree: Operation) -> bool:
    """Whether any function changed. One in which a pass fails stays as it was."""
    from mlir import ir, passmanager

    changed = False
    pairs = zip([*module.regions[0].blocks[0]], tree.regions[0][0].operations, strict=True)
    for own, operation in pairs:
        if operation.name == "builtin.module":
            changed |= _structure(own, operation)
        elif operation.name == "func.func" and (passes := ",".join(_passes(operation))):
            copy = own.operation.clone(ip=ir.InsertionPoint(own))
            try:
                passmanager.PassManager.parse(f"func.func({passes})").run(copy)
                own.operation.erase()
                changed = True
            except ir.MLIRError:
                copy.operation.erase()
    return changed


def _passes(function: Operation) -> Iterator[str]:
    """A pass would also go into regions of unknown kind, so it runs only if they need none."""
    everything = [*function.walk()]
    unknown = [
        e for op in everything if op.regions and not has_known_regions(op) for e in op.walk()
    ]
    for name, taken_from in (("lower-affine", _affine), ("lift-cf-to-scf", _jumps)):
        taken = [each for op in everything for each in taken_from(op)]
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
