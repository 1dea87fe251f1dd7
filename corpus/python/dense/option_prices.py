"""Black-Scholes prices of European calls: a plain loop whose iterations are independent."""

import math

import numpy as np


def normal_distribution(x):
    return 0.5 * (1.0 + math.erf(x / math.sqrt(2.0)))


def kernel(spot, strike, years, rate, volatility):
    price = np.zeros(len(spot))
    for i in range(len(spot)):
        spread = volatility * math.sqrt(years[i])
        upper = (math.log(spot[i] / strike[i]) + rate * years[i]) / spread + 0.5 * spread
        owed = strike[i] * math.exp(-rate * years[i])
        price[i] = spot[i] * normal_distribution(upper) - owed * normal_distribution(upper - spread)
    return price


def inputs():
    random = np.random.default_rng(2)
    spot, strike = random.uniform(80.0, 120.0, (2, 50_000))
    return spot, strike, random.uniform(0.5, 3.0, 50_000), 0.03, 0.25
