"""Matching a value against a pattern."""

from collections.abc import Sequence
from typing import assert_never

from clef.frontends.clef import core
from clef.frontends.clef.evaluation.values import Frame, Value


def matches(pattern: core.Pattern, value: Value, frame: Frame) -> bool:
    """Puts the pattern's names in the frame. Nothing reads those of a pattern that fails."""
    match pattern:
        case core.Named():
            frame[pattern.binder] = value
            return matches(pattern.pattern, value, frame)
        case core.Anything():
            return True
        case core.Parts():
            return value[0] == pattern.case and _all_match(pattern.fields, value[1:], frame)
        case core.Literal():
            return bool(value == pattern.value)
        case core.Elements():
            return len(value) == len(pattern.elements) and _all_match(
                pattern.elements, value, frame
            )
        case core.Contents():
            return matches(pattern.pattern, value[0], frame)
        case core.Either():
            return any(matches(each, value, frame) for each in pattern.alternatives)
    assert_never(pattern)


def _all_match(patterns: Sequence[core.Pattern], values: Sequence[Value], frame: Frame) -> bool:
    return all(matches(each, value, frame) for each, value in zip(patterns, values, strict=True))
