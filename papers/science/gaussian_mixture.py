"""Clustering: a mixture of Gaussians with full covariances, by expectation and maximisation."""

import numpy as np


def logsumexp(a, axis=-1):
    peak = np.max(a, axis=axis, keepdims=True)
    return np.squeeze(peak, axis=axis) + np.log(np.exp(a - peak).sum(axis=axis))


def log_density(X, mean, covariance):
    L = np.linalg.cholesky(covariance)
    z = np.linalg.solve(L, (X - mean).T)
    log_determinant = 2 * np.log(L.diagonal()).sum()
    return -0.5 * (len(mean) * np.log(2 * np.pi) + log_determinant + np.square(z).sum(0))


def kernel(X, starts, max_iter=10, tol=1e-6, ridge=1e-6):
    n, d = X.shape
    k = len(starts)
    means = X[starts]
    covariances = np.tile(np.cov(X, rowvar=False), (k, 1, 1))
    weights = np.full(k, 1 / k)
    previous = -np.inf
    for _ in range(max_iter):
        joint = np.stack([log_density(X, m, c) for m, c in zip(means, covariances)], axis=1)
        joint += np.log(weights)
        evidence = logsumexp(joint)
        resp = np.exp(joint - evidence[:, None])

        mass = resp.sum(axis=0)
        weights = mass / n
        means = resp.T @ X / mass[:, None]
        centred = X[None] - means[:, None]
        covariances = np.einsum("nk,kni,knj->kij", resp, centred, centred) / mass[:, None, None]
        covariances += ridge * np.eye(d)
        likelihood = evidence.mean()
        if abs(likelihood - previous) < tol:
            break
        previous = likelihood

    order = np.argsort(weights)[::-1]
    _, log_volumes = np.linalg.slogdet(covariances)
    return means[order], log_volumes[order], resp[:, order].argmax(axis=1), likelihood


def inputs():
    random = np.random.default_rng(6)
    centres = random.normal(0, 2, (5, 4))
    return centres[np.arange(3000) % 5] + random.normal(size=(3000, 4)), np.arange(5)
