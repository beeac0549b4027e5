"""A linear probe: can a class be read off a network's frozen activations by a linear map?

Regress one indicator column for each class on the activations, and take the largest output. With about as many
units as examples a probe can memorise any labels, so it needs a ridge, examples that it has not seen, and a
control on shuffled labels. The activations are simulated: noisy clusters, passed through random layers.
"""

import numpy as np

import footpoint as fp

CLASSES = 5


def simulate(examples=1000, units=512, seed=0):
    """Activations (examples, units) and labels."""
    random = np.random.default_rng(seed)
    labels = random.integers(CLASSES, size=examples)
    layer = 0.6 * random.normal(size=(CLASSES, 32))[labels] + random.normal(size=(examples, 32))
    for _ in range(2):
        weights = random.normal(size=(layer.shape[1], units)) * np.sqrt(2 / layer.shape[1])
        layer = np.maximum(layer @ weights, 0)
    return layer, labels


def probe(activations, labels, train, ridge="auto"):
    """The ridge, and the accuracy on the training examples and on the others."""
    solution = fp.solve(activations[train], np.eye(CLASSES)[labels[train]], intercept=True, ridge=ridge)
    right = solution.predict(activations).argmax(axis=1) == labels
    return solution.ridge, right[train].mean(), right[~train].mean()


def main():
    activations, labels = simulate()
    train = np.arange(len(labels)) < 600
    shuffled = np.random.default_rng(1).permutation(labels)
    print(f"Simulated activations, {CLASSES} classes: chance is {1 / CLASSES:.0%}")
    print(f"{'labels':<10}{'ridge':<16}{'training':>9}{'held out':>10}")
    for name, classes in (("true", labels), ("shuffled", shuffled)):
        for ridge in (1e-3, "auto"):
            used, seen, unseen = probe(activations, classes, train, ridge)
            setting = f"auto: {used:.3g}" if ridge == "auto" else f"{used:g}"
            print(f"{name:<10}{setting:<16}{seen:>9.1%}{unseen:>10.1%}")


if __name__ == "__main__":
    main()
