"""Molecular dynamics: a Lennard-Jones fluid in a periodic box, and its pair distribution."""

import numpy as np


def separations(positions, box):
    delta = positions[:, np.newaxis] - positions
    delta -= box * np.round(delta / box)
    return delta


def forces(positions, box, cutoff=2.5):
    delta = separations(positions, box)
    r2 = np.einsum("ijk,ijk->ij", delta, delta)
    np.fill_diagonal(r2, np.inf)
    inv6 = np.where(r2 < cutoff**2, r2**-3, 0.0)
    energy = 4 * np.triu(inv6**2 - inv6, 1).sum()
    magnitude = 24 * (2 * inv6**2 - inv6) / r2
    return (magnitude[..., None] * delta).sum(axis=1), energy


def kernel(positions, velocities, box, steps, dt=0.004, temperature=1.2):
    n = positions.shape[0]
    x, v = positions.copy(), velocities - velocities.mean(axis=0)
    f, potential = forces(x, box)
    energies = []
    for step in range(steps):
        v += 0.5 * dt * f
        x = (x + dt * v) % box
        f, potential = forces(x, box)
        v += 0.5 * dt * f
        kinetic = 0.5 * np.sum(v**2)
        if step % 5 == 0:
            v *= np.sqrt(1.5 * (n - 1) * temperature / kinetic)
        energies.append(kinetic + potential)

    r = np.linalg.norm(separations(x, box), axis=2)[np.triu_indices(n, 1)]
    counts, edges = np.histogram(r, bins=40, range=(0, box.min() / 2))
    shells = 4 / 3 * np.pi * np.diff(edges**3)
    g = 2 * counts / (n * shells * n / np.prod(box))
    return x, np.array(energies), g


def inputs():
    random = np.random.default_rng(7)
    lattice = 1.15 * np.indices((6, 6, 6)).reshape(3, -1).T
    positions = np.ascontiguousarray(lattice + random.uniform(0.05, 0.15, lattice.shape))
    return positions, random.normal(size=lattice.shape), np.full(3, 6 * 1.15), 6
