"""Fluids: flow past a cylinder on a D2Q9 lattice, with BGK collisions and bounce-back."""

import numpy as np

VELOCITIES = np.array(
    [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]]
)
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]


def equilibrium(rho, u):
    cu = 3 * np.tensordot(VELOCITIES, u, axes=1)
    return WEIGHTS[:, None, None] * rho * (1 + cu + 0.5 * cu**2 - 1.5 * (u**2).sum(axis=0))


def kernel(inflow, steps, tau=0.6):
    _, nx, ny = inflow.shape
    x, y = np.mgrid[:nx, :ny]
    cylinder = np.hypot(x - nx / 4, y - ny / 2) < ny / 9
    f = equilibrium(np.ones((nx, ny)), inflow)
    for _ in range(steps):
        for i, (cx, cy) in enumerate(VELOCITIES):
            f[i] = np.roll(f[i], (cx, cy), axis=(0, 1))
        reflected = f[:, cylinder][OPPOSITE]
        rho = f.sum(axis=0)
        u = np.einsum("qd,qxy->dxy", VELOCITIES, f) / rho
        f += (equilibrium(rho, u) - f) / tau
        f[:, cylinder] = reflected

    u[:, cylinder] = 0
    vorticity = np.gradient(u[1], axis=0) - np.gradient(u[0], axis=1)
    return rho, vorticity


def inputs():
    inflow = np.random.default_rng(8).normal(0, 0.002, (2, 160, 60))
    inflow[0] += 0.08
    return inflow, 25
