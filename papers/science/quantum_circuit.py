"""Quantum computing: the state vector of a QAOA circuit for a maximum cut."""

import numpy as np


def rx(theta):
    c, s = np.cos(theta / 2), np.sin(theta / 2)
    return np.array([[c, -1j * s], [-1j * s, c]])


def apply(gate, state, qubit):
    blocks = state.reshape(-1, 2, 2**qubit)
    return np.einsum("ab,ibj->iaj", gate, blocks).reshape(-1)


def kernel(edges, gammas, betas, qubits):
    basis = np.arange(1 << qubits)
    cut = np.zeros(basis.size)
    for a, b in edges:
        cut += ((basis >> a) ^ (basis >> b)) & 1

    state = np.full(2**qubits, 2 ** (-qubits / 2), dtype=complex)
    for gamma, beta in zip(gammas, betas):
        state *= np.exp(-1j * gamma * cut)
        mixer = rx(2 * beta)
        for qubit in range(qubits):
            state = apply(mixer, state, qubit)

    probabilities = (state * state.conj()).real
    expectation = np.vdot(state, cut * state).real
    agreement = [probabilities @ (1 - 2 * ((basis ^ basis >> q) & 1)) for q in range(qubits)]
    halves = state.reshape(8, -1)
    reduced = halves @ halves.conj().T
    spectrum = np.linalg.eigvalsh(reduced)
    spectrum = spectrum[spectrum > 1e-12]
    entropy = -(spectrum * np.log2(spectrum)).sum()
    return expectation, np.array(agreement), np.trace(reduced @ reduced).real, entropy


def inputs():
    random = np.random.default_rng(10)
    qubits = 14
    edges = np.array([random.choice(qubits, 2, replace=False) for _ in range(24)])
    return edges, random.uniform(0, 1, 3), random.uniform(0, 1, 3), qubits
