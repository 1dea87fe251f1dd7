"""Econometrics: two-stage least squares on a panel, with fixed effects and clustered errors."""

import numpy as np


def winsorize(x, share=0.01):
    low, high = np.quantile(x, [share, 1 - share])
    return x.clip(low, high)


def within(x, group, sizes):
    totals = np.zeros((len(sizes), x.shape[1]))
    np.add.at(totals, group, x)
    return x - (totals / sizes[:, np.newaxis])[group]


def kernel(y, price, controls, instruments, firm):
    keep = ~np.isnan(y)
    y, price, controls, instruments = y[keep], price[keep], controls[keep], instruments[keep]
    _, group, sizes = np.unique(firm[keep], return_inverse=True, return_counts=True)
    y = within(winsorize(y)[:, None], group, sizes).ravel()
    X = within(np.column_stack([price, controls]), group, sizes)
    Z = within(np.hstack([instruments, controls]), group, sizes)
    n, k = X.shape

    fitted = Z @ np.linalg.lstsq(Z, X, rcond=None)[0]
    bread = np.linalg.inv(fitted.T @ fitted)
    beta = bread @ fitted.T @ y
    residuals = y - X @ beta

    scores = np.column_stack(
        [np.bincount(group, weights=fitted[:, j] * residuals) for j in range(k)]
    )
    clusters = len(sizes)
    covariance = clusters / (clusters - 1) * (n - 1) / (n - k) * bread @ scores.T @ scores @ bread
    errors = np.sqrt(np.diag(covariance))
    durbin_watson = np.sum(np.diff(residuals) ** 2) / residuals.dot(residuals)
    return beta, errors, durbin_watson, np.corrcoef(X[:, 0], fitted[:, 0])[0, 1]


def inputs():
    random = np.random.default_rng(4)
    n = 30_000
    firm = random.integers(0, 1500, n)
    controls, instruments = random.normal(size=(n, 4)), random.normal(size=(n, 3))
    shock = random.normal(size=n)
    price = instruments.sum(axis=1) + shock + random.normal(size=n)
    y = -1.5 * price + controls @ [0.5, 1, -1, 2] + random.normal(size=1500)[firm] + shock
    y[random.random(n) < 0.03] = np.nan
    return y, price, controls, instruments, 7 * firm + 1000
