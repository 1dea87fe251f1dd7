"""Clef's library, written in Clef. A file may use only the files before it."""

FILES = (
    "intrinsic.clef",
    "operators.clef",
    "basics.clef",
    "numbers.clef",
    "ranges.clef",
    "comparison.clef",
    "option.clef",
    "collections.clef",
    "sorting.clef",
    "text.clef",
    "formats.clef",
    "conversions.clef",
    "seq.clef",
    "array.clef",
    "list.clef",
    "strings.clef",
    "console.clef",
    "members.clef",
    "rows.clef",
    "async.clef",
)
