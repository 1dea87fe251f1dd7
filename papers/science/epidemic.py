"""Epidemiology: an age-structured SEIR model of many towns, under a changing lockdown."""

import numpy as np


def derivatives(state, beta, contacts, travel, sigma=1 / 5.2, gamma=1 / 7):
    S, E, I, R = state
    prevalence = I / state.sum(axis=0)
    force = beta * np.einsum("ab,pq,qb->pa", contacts, travel, prevalence, optimize=True)
    infections = force * S
    return np.array([-infections, infections - sigma * E, sigma * E - gamma * I, gamma * I])


def kernel(population, seeds, contacts, travel, knots, betas, days, dt=0.5):
    state = np.stack([population - seeds, np.zeros_like(seeds), seeds, np.zeros_like(seeds)])
    times = np.arange(0, days, dt)
    schedule = np.interp(times, knots, betas)
    susceptible = np.empty((len(times), len(population)))
    for step, beta in enumerate(schedule):
        k1 = derivatives(state, beta, contacts, travel)
        k2 = derivatives(state + dt / 2 * k1, beta, contacts, travel)
        state = np.clip(state + dt * k2, 0, None)
        susceptible[step] = state[0].sum(axis=-1)

    incidence = -np.diff(susceptible, axis=0, prepend=susceptible[:1])
    peak_day = times[incidence.argmax(axis=0)]
    attack_rate = np.average(state[3] / population, axis=1, weights=population)
    return peak_day, attack_rate, np.percentile(attack_rate, [5, 50, 95])


def inputs():
    random = np.random.default_rng(2)
    towns, ages = 60, 16
    population = random.uniform(1e3, 1e5, (towns, ages))
    seeds = random.poisson(0.3, (towns, ages)).astype(float)
    contacts = random.uniform(0.2, 1.5, (ages, ages))
    travel = 0.95 * np.eye(towns) + 0.05 * random.dirichlet(np.ones(towns), towns)
    knots, betas = np.array([0.0, 30, 45, 90]), np.array([0.05, 0.05, 0.015, 0.03])
    return population, seeds, contacts, travel, knots, betas, 50
