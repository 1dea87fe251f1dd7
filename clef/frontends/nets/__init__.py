"""The front ends for interaction nets: Inpla's notation, and HVM2's books."""
