"""Labelled data of many kinds, on which the constants of `cluster` were chosen. Background rows have label -1."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import special_ortho_group

Labelled = tuple[np.ndarray, np.ndarray]


def _between(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _turn(rng, d):
    return special_ortho_group.rvs(d, random_state=rng) if d > 1 else np.ones((1, 1))


def _stacked(parts) -> Labelled:
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _placed(rng, parts, radii) -> Labelled:
    """Each part moves out from a random earlier one until its disc meets no other."""
    centres = np.zeros((len(parts), parts[0].shape[1]))
    for j in range(1, len(parts)):
        step = rng.normal(size=centres.shape[1])
        centres[j] = centres[rng.integers(j)]
        while (np.linalg.norm(centres[:j] - centres[j], axis=1) < radii[:j] + radii[j]).any():
            centres[j] += 0.2 * radii[j] * step / np.linalg.norm(step)
    return _stacked([part + centre for part, centre in zip(parts, centres, strict=True)])


def _with_background(rng, rows, labels, share) -> Labelled:
    low, high, count = rows.min(axis=0), rows.max(axis=0), int(share * len(rows))
    background = rng.uniform(low - (high - low) / 20, high + (high - low) / 20, (count, len(low)))
    return np.vstack([rows, background]), np.append(labels, np.full(count, -1))


def _blobs(rng, draw, k, uneven=1.0, stretch=1.0, apart=(1.6, 3.2)) -> Labelled:
    d, size = rng.choice([2, 2, 2, 3]), _between(rng, 35, min(700, 7000 / k))
    sds = np.array([_between(rng, 1, uneven) for _ in range(k)])
    parts = []
    for sd in sds:
        axes = np.array([_between(rng, 1, stretch) for _ in range(d)])
        rows = draw(max(int(size * _between(rng, 1 / uneven, uneven)), 15), d)
        parts.append(sd * rows * axes / axes.max() @ _turn(rng, d))
    return _placed(rng, parts, sds * _between(rng, *apart) / stretch**0.15)


def spheres(rng):
    return _blobs(rng, lambda n, d: rng.normal(size=(n, d)), round(_between(rng, 2, 45)))


def ellipses(rng):
    return _blobs(rng, lambda n, d: rng.normal(size=(n, d)), round(_between(rng, 2, 14)), 1.6, 6)


def unequal(rng):
    return _blobs(rng, lambda n, d: rng.normal(size=(n, d)), rng.integers(2, 9), 5, 1.5, (2, 4))


def _student(rng, n, d, df):
    return rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(df, (n, 1)) / df)


def heavy_tails(rng):
    df = rng.uniform(2, 6)
    return _blobs(rng, lambda n, d: _student(rng, n, d, df), round(_between(rng, 2, 20)), 1.3, 2.5, (1.9, 4))


def skewed(rng):
    shape = rng.uniform(1.2, 4)
    return _blobs(rng, lambda n, d: (rng.gamma(shape, size=(n, d)) - shape) / shape**0.5, rng.integers(2, 9), 1.5, 2)


def _along(rng, path, n, width, even=False):
    """Rows about a polyline, at an even density along it."""
    lengths = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
    at = (np.linspace(0, 1, n) if even else rng.random(n)) * lengths[-1]
    on = np.column_stack([np.interp(at, lengths, column) for column in path.T])
    return on + width * (rng.normal(size=on.shape) if rng.random() < 0.6 else rng.uniform(-1.7, 1.7, on.shape))


def curves(rng, widths=(0.02, 0.17)):
    """Spirals, waves or moons."""
    t, k, n, kind = np.linspace(0, 1, 300), rng.integers(2, 5), int(_between(rng, 100, 2000)), rng.integers(3)
    if kind == 0:
        angles = np.pi * (0.7 + t * rng.uniform(1.5, 2.5 + n / 600))
        turns = [angles * np.exp(1j * (angles + 2 * np.pi * j / k)) * k / (2 * np.pi) for j in range(k)]
        paths = [np.column_stack([turn.real, turn.imag]) for turn in turns]
    elif kind == 1:
        length, height, waves = rng.uniform(4, 12), rng.uniform(0, 1), rng.uniform(3, 10)
        paths = [np.column_stack([length * t, 1.2 * j + height * np.sin(waves * t)]) for j in range(k)]
    else:
        arc = 2 * np.column_stack([np.cos(np.pi * t), np.sin(np.pi * t)])
        paths = [arc * [1, (-1) ** j] + [2.6 * j, j % 2] for j in range(k)]
    width, even = _between(rng, *widths), rng.random() < 0.3 or (kind == 0 and n < 250)
    return _stacked([_along(rng, path, int(n * _between(rng, 0.6, 1.6)), width, even) for path in paths])


def rings(rng, widths=(0.02, 0.16)):
    """Rings or shells about one centre, perhaps with a core; or the links of a chain."""
    n, k, width, kind = int(_between(rng, 120, 1500)), rng.integers(2, 5), _between(rng, *widths), rng.integers(4)
    if kind == 0:
        t = np.linspace(0, 2 * np.pi, 200)
        circle = np.column_stack([np.cos(t), np.sin(t), 0 * t])
        links = [circle[:, [0, 1 + j % 2, 2 - j % 2]] + [1.3 * j, 0, 0] for j in range(k)]
        return _stacked([_along(rng, link, n, width * 0.7) for link in links])
    d, first, parts = 2 + (kind == 1), rng.integers(2), []
    for radius in range(first, first + (k if d == 2 else 2)):
        directions = rng.normal(size=(int(n * (d - 1) * max(radius, 1) ** rng.random()), d))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        parts.append(radius * directions + rng.normal(size=directions.shape) * (width if radius else 0.15))
    return _stacked(parts)


def threads(rng):
    """Curves of hardly any width."""
    return (curves, rings)[rng.integers(2)](rng, (1e-5, 1e-2))


def walks(rng):
    """Groups that are lumpy at every scale."""
    n = int(_between(rng, 200, 2000))
    parts = [rng.normal(size=(n, 2)).cumsum(axis=0) for _ in range(rng.integers(2, 6))]
    parts = [part - (part.min(axis=0) + part.max(axis=0)) / 2 for part in parts]
    return _placed(rng, parts, np.array([1.1 * np.linalg.norm(part, axis=1).max() for part in parts]))


def _figure(rng, n):
    """A box, a disc, a blob or a thick curve, a few units wide."""
    kind = rng.integers(5)
    if kind == 0:
        rows = rng.uniform(-1, 1, (n, 2)) * [1.5, _between(rng, 0.2, 1.5)]
    elif kind == 1:
        points = np.sqrt(rng.random(n)) * np.exp(2j * np.pi * rng.random(n))
        rows = np.column_stack([points.real, points.imag]) * rng.uniform(0.7, 1.4, 2)
    elif kind == 2:
        rows = rng.normal(size=(n, 2)) * rng.uniform(0.2, 0.5, 2)
    else:
        heading = np.linspace(0, rng.uniform(1, 5.5), 60) + rng.uniform(0, 1.2) * np.sin(np.linspace(0, 9, 60))
        path = np.column_stack([np.cos(heading), np.sin(heading)]).cumsum(axis=0) * rng.uniform(0.06, 0.16)
        rows = _along(rng, path - path.mean(axis=0), n, _between(rng, 0.04, 0.2))
    return rows @ _turn(rng, 2)


def figures(rng, least=60):
    """Figures pushed together until a narrow gap is left."""
    k, parts = rng.integers(2, 10), []
    n = _between(rng, least, 1100)
    gap = rng.uniform(3, 7) / np.sqrt(n) + 0.05
    for _ in range(k):
        rows, step = _figure(rng, int(n * _between(rng, 0.4, 2))), _turn(rng, 2)[0] * 0.08
        if parts:
            tree = KDTree(np.vstack(parts))
            while np.sort(tree.query(rows[:300], distance_upper_bound=gap)[0])[len(rows[:300]) // 150] < gap:
                rows = rows + step
        parts.append(rows)
    return _stacked(parts)


def noisy_figures(rng):
    """Among scattered rows, and perhaps scratches."""
    rows, labels = figures(rng, 200)
    ends = rng.uniform(rows.min(axis=0), rows.max(axis=0), (rng.choice([0, 2, 4]), 2, 2))
    scratches = [_along(rng, pair, len(rows) // 80, 0.005) for pair in ends]
    rows = np.vstack([rows, *scratches])
    return _with_background(
        rng, rows, np.append(labels, [-1] * (len(rows) - len(labels))).astype(int), rng.uniform(0.04, 0.2)
    )


def noisy_blobs(rng):
    return _with_background(rng, *ellipses(rng), rng.uniform(0.03, 0.3))


def bridged(rng):
    """Flat groups that touch, or that a thin line of rows joins."""
    k, n = rng.integers(2, 7), _between(rng, 80, 600)
    radii = rng.uniform(0.7, 1.5, k)
    points = [r * np.sqrt(rng.random(m := int(n * r * r))) * np.exp(2j * np.pi * rng.random(m)) for r in radii]
    rows, labels = _placed(rng, [np.column_stack([p.real, p.imag]) for p in points], radii * rng.uniform(1, 1.2))
    ends = np.array([rows[labels == j].mean(axis=0) for j in (0, 1)])
    bridge = _along(rng, ends, int(n / 15), 0.03)
    return np.vstack([rows, bridge]), np.append(labels, np.full(len(bridge), -1))


def with_clumps(rng):
    """A few tiny groups far from the others."""
    rows, labels = (rings, curves, ellipses)[rng.integers(3)](rng)
    reach, count = np.abs(rows - rows.mean(axis=0)).max(), rng.integers(1, 5)
    centres = np.vstack([turn := _turn(rng, rows.shape[1]), -turn])[:count] * reach * rng.uniform(1.4, 2)
    clumps, own = _stacked([c + rng.normal(size=(rng.integers(3, 12), len(c))) * reach / 30 for c in centres])
    return np.vstack([rows, clumps + rows.mean(axis=0)]), np.append(labels, own + labels.max() + 1)


def with_strays(rng):
    """A few rows are wrong in one column."""
    rows, labels = (ellipses, skewed, measurements, scores)[rng.integers(4)](rng)
    for row in range(rng.integers(1, 7)):
        column = rng.integers(rows.shape[1])
        rows[row, column] += rng.uniform(3, 12) * rows[:, column].std()
    return rows, labels


def single(rng):
    n, d, kind = int(_between(rng, 100, 8000)), rng.choice([1, 2, 2, 3, 6]), rng.integers(5)
    draws = [
        lambda: rng.normal(size=(n, d)),
        lambda: _student(rng, n, d, rng.uniform(2, 5)),
        lambda: rng.lognormal(0, rng.uniform(0.4, 1), (n, d)),
        lambda: rng.random((n, d)),
        lambda: _figure(rng, n),
    ]
    return draws[kind](), np.zeros(n, int)


def _sizes(rng, k, n):
    return np.maximum(rng.dirichlet(np.full(k, _between(rng, 1.5, 30))) * n, 12).astype(int)


def _latent(rng, k, n, q, apart, bend) -> Labelled:
    """Groups in q dimensions, each with its own shape, tails and curvature."""
    parts, df, variety = [], _between(rng, 4, 40), rng.uniform(0.1, 0.6)
    for size in _sizes(rng, k, n):
        rows = _student(rng, size, q, df) * np.exp(rng.normal(0, variety, q))
        t = rng.uniform(-1, 1, (size, 2))
        rows += bend * np.column_stack([t, np.cos(2.5 * t), t.prod(axis=1)]) @ rng.normal(size=(5, q)) / q**0.5
        parts.append(rows @ _turn(rng, q) * np.exp(rng.normal(0, variety / 2)))
    centres = rng.normal(size=(k, q))
    centres *= apart / np.median(KDTree(centres).query(centres, 2)[0][:, 1])
    return _stacked([part + centre for part, centre in zip(parts, centres, strict=True)])


def measurements(rng):
    """A table of correlated columns in different units, some skewed, perhaps with a common factor such as size."""
    d, k, n = round(_between(rng, 4, 30)), rng.integers(2, 7), _between(rng, 150, 2500)
    q = min(d, rng.integers(3, 10))
    latent, labels = _latent(rng, k, n, q, rng.uniform(3.5, 6.5), rng.uniform(0, 2.5))
    rows = latent @ rng.normal(size=(q, d)) / q**0.5 + rng.normal(size=(len(labels), d)) * _between(rng, 0.1, 0.8)
    rows += rng.normal(size=(len(rows), 1)) * rng.choice([0, 0, 6])
    rows /= rows.std(axis=0)
    skew = rng.uniform(0.01, rng.choice([0.1, 0.5, 0.9]), d)
    return np.exp(skew * rows.clip(-6, 6)) * np.exp(rng.normal(0, 2, d)), labels


def scores(rng):
    """Columns that are mostly independent within groups: some say nothing, and some have only a few values."""
    d, k, n = round(_between(rng, 5, 36)), rng.integers(2, 8), _between(rng, 150, 1200)
    labels = np.repeat(np.arange(k), _sizes(rng, k, n))
    centres = rng.normal(size=(k, d)) * (rng.random(d) < rng.uniform(0.5, 1))
    centres *= rng.uniform(3.5, 6) / max(np.median(KDTree(centres).query(centres, 2)[0][:, 1]), 0.5)
    rows = centres[labels] + rng.normal(size=(len(labels), d)) * np.exp(rng.normal(0, 0.2, (k, d)))[labels]
    rows += rng.normal(size=(len(rows), 2)) @ rng.normal(size=(2, d)) * rng.uniform(0, 0.5)
    coarse = rng.random(d) < rng.choice([0.25, 1])
    rows[:, coarse] = np.round(rows[:, coarse] / 1.5 + rng.normal(0.5, 0.8, coarse.sum())).clip(0, 3)
    return rows, labels


def manifolds(rng):
    """Curved groups of very different extent, as features of sounds or images give."""
    d, k, n = rng.integers(8, 40), rng.integers(3, 11), _between(rng, 1000, 6000)
    q = min(d, rng.integers(6, 14))
    latent, labels = _latent(rng, k, n, q, rng.uniform(7, 12), rng.uniform(4, 9))
    rows = latent @ rng.normal(size=(q, d)) / q**0.5 + rng.normal(size=(len(labels), d)) * 0.4
    return np.tanh(rows / rows.std() / 2), labels


def pixels(rng):
    """Many columns in one unit, of which many lie at a bound."""
    d, k, n, q = round(_between(rng, 50, 400)), rng.integers(2, 11), _between(rng, 500, 2500), rng.integers(10, 25)
    latent, labels = _latent(rng, k, n, q, rng.uniform(5.5, 9), rng.uniform(3, 8))
    rows = latent @ rng.normal(size=(q, d))
    rows = rows / rows.std() + rng.normal(size=rows.shape) * rng.uniform(0.2, 0.6) + rng.normal(-0.5, 1.2, d)
    return rows.clip(0, 1.5), labels


def embeddings(rng):
    d, k, n = round(_between(rng, 60, 500)), rng.integers(2, 9), _between(rng, 120, 2000)
    labels, factors = np.repeat(np.arange(k), _sizes(rng, k, n)), rng.integers(0, 12)
    rows = rng.normal(size=(k, d))[labels] * rng.uniform(6, 10) / (2 * d) ** 0.5 + rng.normal(size=(len(labels), d))
    return rows + rng.normal(size=(len(rows), factors)) @ rng.normal(size=(factors, d)) * _between(
        rng, 2, 8
    ) / d**0.5, labels


def populations(rng):
    """Plain groups of very different sizes and shapes, as in cytometry."""
    d, k, n = rng.integers(4, 15), rng.integers(3, 12), _between(rng, 1500, 5000)
    shares, df, parts = rng.lognormal(0, 1.3, k), _between(rng, 4, 30), []
    for share, high in zip(shares / shares.sum(), rng.choice(2**d, k, False)[:, None] >> np.arange(d) & 1, strict=True):
        shape = (np.eye(d) + rng.normal(0, 0.3 / d**0.5, (d, d))) * np.exp(rng.normal(0, 0.3, d))
        parts.append(_student(rng, max(int(n * share), 30), d, df) @ shape + high * rng.uniform(3, 7, d))
    return _stacked(parts)


def single_table(rng):
    d = round(_between(rng, 4, 30))
    rows = _latent(rng, 2, _between(rng, 300, 5000), d, 0, rng.uniform(0, 4))
    rows = rows[0][rows[1] == 0]
    return np.exp(rng.uniform(0.01, 0.8) * (rows / rows.std(axis=0)).clip(-6, 6)), np.zeros(len(rows), int)


SHAPES = (spheres, ellipses, unequal, heavy_tails, skewed, curves, rings, threads, walks, figures)
SHAPES += (noisy_figures, noisy_blobs, bridged, with_clumps, with_strays, single)
TABLES = (measurements, scores, manifolds, pixels, embeddings, populations, single_table)


def generate(kind: Callable[[np.random.Generator], Labelled], seed: int) -> Labelled:
    rng = np.random.default_rng([seed, *kind.__name__.encode()])
    rows, labels = kind(rng)
    order = rng.permutation(len(rows))
    return rows[order], labels[order]
