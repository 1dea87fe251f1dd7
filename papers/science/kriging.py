"""Geostatistics: an empirical variogram, a spherical model fitted to it, ordinary kriging."""

import numpy as np


def distances(a, b):
    return np.linalg.norm(a[:, None, :] - b[None, :, :], axis=-1)


def spherical(h, reach, sill=1.0):
    r = np.minimum(h / reach, 1.0)
    return sill * (1.5 * r - 0.5 * r**3)


def kernel(sites, values, resolution, lags=15):
    n = len(sites)
    d = distances(sites, sites)
    i, j = np.triu_indices(n, k=1)
    edges = np.linspace(0, d.max() / 2, lags + 1)
    which = np.digitize(d[i, j], edges) - 1
    halves = 0.5 * (values[i] - values[j]) ** 2
    empirical = np.array([halves[which == b].mean() for b in range(lags)])
    centres = (edges[:-1] + edges[1:]) / 2

    sill = values.var()
    reaches = np.geomspace(0.05, 1.0, 40)
    misfit = ((spherical(centres, reaches[:, None], sill) - empirical) ** 2).sum(axis=1)
    reach = reaches[misfit.argmin()]

    system = np.pad(spherical(d, reach, sill), (0, 1), constant_values=1.0)
    np.fill_diagonal(system, 0.0)
    gx, gy = np.meshgrid(np.linspace(0, 1, resolution), np.linspace(0, 1, resolution))
    targets = np.c_[gx.ravel(), gy.ravel()]
    right = np.vstack([spherical(distances(sites, targets), reach, sill), np.ones(len(targets))])
    weights = np.linalg.solve(system, right)
    estimate = values @ weights[:-1]
    variance = np.einsum("ij,ij->j", weights, right)
    return empirical, estimate.reshape(gx.shape), variance.reshape(gx.shape)


def inputs():
    random = np.random.default_rng(5)
    sites = random.random((200, 2))
    values = np.sin(6 * sites[:, 0]) * np.cos(5 * sites[:, 1]) + random.normal(0, 0.1, 200)
    return sites, values, 36
