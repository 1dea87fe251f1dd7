"""What the passes know of an array of tiles."""

from clef.hypergraph.schedule.devices import Device


class TileArray(Device):
    pass
