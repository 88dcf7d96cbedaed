"""Each scorer's formula for one triple, in float64 NumPy, written as the papers write it.

`w` maps a weight's name to its values. Pairs and quaternions are neighbouring coordinates here.
"""

import numpy as np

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


def filtered_rank(scores, answer, known):
    """The mean of the best and the worst rank that the answer's ties allow."""
    rivals = [s for entity, s in enumerate(scores) if entity != answer and entity not in known]
    best = 1 + sum(s > scores[answer] for s in rivals)
    worst = 1 + sum(s >= scores[answer] for s in rivals)
    return (best + worst) / 2
