"""Each scorer's formula for one triple, in float64 NumPy, written as the papers write it.

`w` maps a weight's name to its values. Pairs and quaternions are neighbouring coordinates here.
"""

import numpy as np
from scipy.linalg import block_diag

REFERENCES = {}


def reference(function):
    REFERENCES[function.__name__] = function
    return function


def to_ball(v, c):
    length = np.sqrt(c) * np.linalg.norm(v)
    return np.tanh(length) * v / length


def mobius(x, y, c):
    xy, xx, yy = x @ y, x @ x, y @ y
    return ((1 + 2 * c * xy + c * yy) * x + (1 - c * xx) * y) / (1 + 2 * c * xy + c * c * xx * yy)


def ball_distance(x, y, c):
    return 2 / np.sqrt(c) * np.arctanh(np.sqrt(c) * np.linalg.norm(mobius(-x, y, c)))


def as_complex(x):
    return x[::2] + 1j * x[1::2]


def rot(pairs, x):
    turn = as_complex(pairs)
    return (turn / abs(turn) * as_complex(x)).view(np.float64)


def ref(pairs, x):
    turn = as_complex(pairs)
    return (turn / abs(turn) * as_complex(x).conj()).view(np.float64)


def att(w, r, x):
    options = np.stack([rot(w["rotation"][r], x), ref(w["reflection"][r], x)])
    weights = np.exp(options @ w["attention"][r] / np.sqrt(len(x)))
    return weights @ options / weights.sum()


def hyperbolic(query):
    def score(w, h, r, t):
        c = w["curvature"][r]
        q = query(w, w["entity"][h], r, lambda v: to_ball(v, c), lambda x, y: mobius(x, y, c))
        distance = ball_distance(q, to_ball(w["entity"][t], c), c)
        return w["head_bias"][h] + w["tail_bias"][t] - distance**2

    REFERENCES[query.__name__] = score


def euclidean(query):
    def score(w, h, r, t):
        gap = query(w, w["entity"][h], r) - w["entity"][t]
        return w["head_bias"][h] + w["tail_bias"][t] - gap @ gap

    REFERENCES[query.__name__] = score


@hyperbolic
def TransH(w, h, r, ball, add):
    return add(ball(h), ball(w["translation"][r]))


@hyperbolic
def DistH(w, h, r, ball, add):
    return ball(h) * ball(w["multiplier"][r])


@hyperbolic
def RefH(w, h, r, ball, add):
    return add(ball(ref(w["reflection"][r], h)), ball(w["translation"][r]))


@hyperbolic
def RotH(w, h, r, ball, add):
    shifted = add(ball(h), ball(w["pre_translation"][r]))
    return add(rot(w["rotation"][r], shifted), ball(w["translation"][r]))


@hyperbolic
def AttH(w, h, r, ball, add):
    return add(ball(att(w, r, h)), ball(w["translation"][r]))


@euclidean
def TransE(w, h, r):
    return h + w["translation"][r]


@euclidean
def DistE(w, h, r):
    return h * w["multiplier"][r]


@euclidean
def RefE(w, h, r):
    return ref(w["reflection"][r], h) + w["translation"][r]


@euclidean
def RotE(w, h, r):
    return rot(w["rotation"][r], h) + w["translation"][r]


@euclidean
def AttE(w, h, r):
    return att(w, r, h) + w["translation"][r]


@reference
def AffE(w, h, r, t):
    head = w["entity"][h]
    width = len(w["matrix"][r]) // len(head)
    matrix = block_diag(*w["matrix"][r].reshape(-1, width, width)) / np.sqrt(width)
    gap = head + matrix @ head + w["translation"][r] - w["entity"][t]
    own = 4 * w["own_score"][r, 0] if h == t and "own_score" in w else 0
    return w["head_bias"][h] + w["tail_bias"][t] - gap @ gap + own


def parallelogram(w, h, r, t, width, inside_slope, outside_slope):
    head, tail = w["entity"][h], w["entity"][t]
    tau = abs(np.r_[head, tail] - w["center"][r] - w["slope"][r] * np.r_[tail, head])
    m_i, m_o = 2 * width * inside_slope + 1, 2 * width * outside_slope + 1
    k = m_o * (m_o - 1) / 2 - (m_i - 1) / (2 * m_i)
    return -np.linalg.norm(tau / m_i if (tau <= width).all() else tau * m_o - k)


@reference
def SpeedE(w, h, r, t):
    outside = np.tanh(abs(w["lower_slope"][r]))
    return parallelogram(w, h, r, t, w["band_width"], outside + abs(w["slope_gap"][r]), outside)


@reference
def MinSpeedE(w, h, r, t):
    return parallelogram(w, h, r, t, w["band_width"], 1, 1)


@reference
def ExpressivE(w, h, r, t):
    return parallelogram(w, h, r, t, abs(w["raw_width"][r]), 1, 1)


@reference
def TransEL1(w, h, r, t):
    return -abs(w["entity"][h] + w["translation"][r] - w["entity"][t]).sum()


@reference
def RotatE(w, h, r, t):
    return -abs(as_complex(rot(w["rotation"][r], w["entity"][h]) - w["entity"][t])).sum()


@reference
def DistMult(w, h, r, t):
    return (w["entity"][h] * w["relation"][r] * w["entity"][t]).sum()


@reference
def ComplEx(w, h, r, t):
    head, relation, tail = map(as_complex, (w["entity"][h], w["relation"][r], w["entity"][t]))
    return (head * relation * tail.conj()).sum().real


@reference
def QuatE(w, h, r, t):
    total = 0
    parts = (x.reshape(-1, 4) for x in (w["entity"][h], w["relation"][r], w["entity"][t]))
    for p, q, tail in zip(*parts, strict=True):
        product = np.r_[
            p[0] * q[0] - p[1:] @ q[1:], p[0] * q[1:] + q[0] * p[1:] + np.cross(p[1:], q[1:])
        ]
        total += product @ tail / np.linalg.norm(q)
    return total


def batch_norm(x, weights):
    gamma, beta, mean, variance = weights
    return gamma * (x - mean) / np.sqrt(variance + 1e-5) + beta


@reference
def ConvE(w, h, r, t):
    norm_in, (kernel, kernel_bias), norm_middle, (dense, dense_bias), norm_out = w["layers"]
    image = batch_norm(np.r_[w["entity"][h], w["relation"][r]], norm_in).reshape(4, -1)
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3))
    maps = np.einsum("xyij,ijf->xyf", windows, kernel[:, :, 0]) + kernel_bias
    hidden = batch_norm(maps, norm_middle).clip(0).ravel() @ dense + dense_bias
    return batch_norm(hidden, norm_out).clip(0) @ w["entity"][t] + w["tail_bias"][t]


@reference
def TuckER(w, h, r, t):
    head = batch_norm(w["entity"][h], w["layers"][0])
    query = np.einsum("ijk,i,j->k", w["core"], head, w["relation"][r])
    return batch_norm(query, w["layers"][1]) @ w["entity"][t]


def half_aperture(x):
    return np.arcsin(min(0.1 * (1 - x @ x) / np.linalg.norm(x), 0.999))


@reference
def ConE(w, h, r, t):
    squares = []
    for i, direction in enumerate(w["directions"][r]):
        disc = slice(2 * i, 2 * i + 2)
        x, y = to_ball(w["entity"][h, disc], 1), to_ball(w["entity"][t, disc], 1)
        if direction:
            angle = np.arctan2(x[1], x[0]) + half_aperture(x) * np.tanh(w["turn"][r, i])
            step = direction * abs(w["step"][r, i]) * np.r_[np.cos(angle), np.sin(angle)]
            moved = mobius(x, to_ball(step, 1), 1)
        else:
            moved = rot(w["rotation"][r, disc], x)
        squares.append(ball_distance(moved, y, 1) ** 2)
    return w["bias"][h] + w["bias"][t] - np.mean(squares)


def filtered_rank(scores, answer, known):
    """The mean of the best and the worst rank that the answer's ties allow."""
    rivals = [s for entity, s in enumerate(scores) if entity != answer and entity not in known]
    best = 1 + sum(s > scores[answer] for s in rivals)
    worst = 1 + sum(s >= scores[answer] for s in rivals)
    return (best + worst) / 2
