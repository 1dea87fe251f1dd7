"""A mapping that forks in constant time, so that a branch costs only what it changes."""


class Ledger[K, V]:
    """A parent must not be changed while a fork of it is still being written."""

    __slots__ = ("_absent", "_parent", "changes")

    def __init__(self, absent: V, parent: "Ledger[K, V] | None" = None) -> None:
        """`absent` is the value of every key that has been given none."""
        self.changes: dict[K, V] = {}
        self._absent, self._parent = absent, parent

    def fork(self) -> "Ledger[K, V]":
        return Ledger(self._absent, self)

    def __getitem__(self, key: K) -> V:
        layer: Ledger[K, V] | None = self
        while layer is not None:
            if key in layer.changes:
                return layer.changes[key]
            layer = layer._parent
        return self._absent

    def __setitem__(self, key: K, value: V) -> None:
        self.changes[key] = value
