"""The runs of SpeedE, and of the models that the two papers quote from others.

The settings were chosen on validation, except YAGO3-10's, which are a starting point.
"""

from typing import Any

from mulde_recipes import Settings, adversarial, plain, schedule, sigmoid
from tfkge import Negatives
from tfkge.recipes import Recipe

_CHAMI = ("RefH", "RotH", "AttH")


def _pool(count: int, resampled: int = 4, **others: Any) -> Settings:
    return {"negatives": Negatives(count, resampled=resampled, **others)}


def _softmax(count: int, **others: Any) -> Settings:
    return {"loss": "Softmax", "negatives": Negatives(count, **others)}


def _filtered(count: int) -> Settings:
    return {"negatives": Negatives(count, filtered=True)}


def _options(**options: object) -> Settings:
    return {"scorer_options": options}


_YAGO_PARALLELOGRAM = (
    schedule(60, 1e-2, 5) | adversarial(100, 2) | _pool(2000) | {"batch_size": 2000}
)
_FB_PARALLELOGRAM = schedule(12, 7e-3) | adversarial(3, 4) | _pool(256, 8, filtered=True)
_LOW: dict[str, dict[str, Settings]] = {
    "wn18rr": {
        "SpeedE": schedule(90, 1.5e-2, 5) | adversarial(3, 2) | _pool(200),
        "MinSpeedE": schedule(90, 1.5e-2, 5) | adversarial(3, 3) | _pool(200),
        "ExpressivE": schedule(60, 1.5e-2, 5) | adversarial(2, 3) | _pool(200),
        "RotatE": schedule(20, 1.5e-2) | adversarial(3, 1) | _pool(128),
        "TuckER": schedule(30, 1e-2) | _softmax(512) | _options(dropouts=[0.2, 0.2, 0.2]),
        "ConE": schedule(20, 2e-2)
        | adversarial(0, 1)
        | _pool(32, 2, from_batch=24)
        | _options(cone_share=0.5, cone_weight=0.05, initial_scale=0.01),
        "AttH": schedule(50, 4e-3) | {"batch_size": 500},
    },
    "fb15k-237": {
        "SpeedE": _FB_PARALLELOGRAM | _options(band_width=0.1, initial_scale=0.1),
        "MinSpeedE": _FB_PARALLELOGRAM | _options(band_width=0.1, initial_scale=0.1),
        "ExpressivE": _FB_PARALLELOGRAM | _options(initial_scale=0.1),
        "RotatE": schedule(20, 1e-2) | adversarial(4, 2) | _pool(128, filtered=True),
        "TuckER": schedule(8, 1e-2) | _softmax(512, filtered=True),
        "ConE": schedule(5, 2e-2) | adversarial(0, 1) | _pool(32, 2, filtered=True),
        "RefH": schedule(14, 5e-3) | adversarial(0, 0.5),
    },
    "yago3-10": {
        **dict.fromkeys(("SpeedE", "MinSpeedE", "ExpressivE"), _YAGO_PARALLELOGRAM),
        "TuckER": schedule(30, 1e-2, 5) | _softmax(1024),
        "ConE": schedule(15, 1e-2, 5) | _pool(64, 2),
    },
}


def _long(epochs: int, rate: float) -> Settings:
    """Validating is slow, so it is done at the end, and once before to judge convergence."""
    return schedule(epochs, rate) | {"validate_every": round(0.8 * epochs)}


def _small(**options: object) -> Settings:
    return _options(initial_scale=1e-3, **options)


def _tucker(relation_dim: int, *dropouts: float) -> Settings:
    return _small(relation_dim=relation_dim, dropouts=list(dropouts))


def _conve(*dropouts: float) -> Settings:
    return _small(filters=8, dropouts=list(dropouts))


_WN_ADVERSARIAL = adversarial(0, 1) | {"negatives": Negatives(512, from_batch=256)}
_FB_SOFTMAX = _softmax(512, filtered=True)
# Each method's dimension and settings.
_HIGH: dict[str, dict[str, tuple[int, Settings]]] = {
    "wn18rr": {
        "TransE": (200, _long(20, 2e-3) | adversarial(6, 0.5) | _pool(64, 2, from_batch=48)),
        "DistMult": (200, _long(15, 3e-3) | _softmax(1024) | _small()),
        "ComplEx": (200, _long(10, 1.5e-3) | _softmax(1024) | _small()),
        "DistMult-N3": (500, _long(15, 5e-3) | _softmax(1024) | _small(n3=0.1)),
        "ComplEx-N3": (500, _long(15, 5e-3) | _softmax(1024) | _small(n3=0.1)),
        "QuatE": (400, _long(20, 5e-3) | _softmax(2048, from_batch=800) | _small(n3=0.2)),
        "ConvE": (200, _long(20, 1e-2) | _softmax(1024, from_batch=512) | _conve(0.2, 0.1, 0.1)),
        "RotatE": (200, _long(30, 3e-3) | adversarial(4.5, 1) | _pool(64, 2, from_batch=48)),
        "TuckER": (200, _long(50, 1e-2) | _WN_ADVERSARIAL | _tucker(11, 0.2, 0.2, 0.3)),
        **dict.fromkeys(("RefH", "RotH"), (500, _long(40, 5e-3) | sigmoid(10))),
        "AttH": (500, _long(60, 1.5e-3) | sigmoid(10)),
    },
    "fb15k-237": {
        "TransE": (200, _long(5, 1.5e-3) | adversarial(9, 1) | _pool(64, 2, filtered=True)),
        "DistMult": (200, _long(5, 1.5e-3) | _softmax(256, filtered=True)),
        "ComplEx": (200, _long(5, 1.5e-3) | _softmax(256, filtered=True)),
        "DistMult-N3": (500, _long(5, 5e-3) | _FB_SOFTMAX | _small(n3=0.05)),
        "ComplEx-N3": (500, _long(5, 5e-3) | _FB_SOFTMAX | _small(n3=0.05)),
        "QuatE": (400, _long(14, 4e-3) | _FB_SOFTMAX | _small(n3=0.17)),
        "ConvE": (200, _long(8, 3e-3) | _FB_SOFTMAX | _conve(0.2, 0.2, 0.3)),
        "RotatE": (200, _long(30, 2e-3) | adversarial(7.5, 1) | _pool(256, filtered=True)),
        "TuckER": (200, _long(16, 3e-3) | _FB_SOFTMAX | _tucker(32, 0.3, 0.1, 0.5)),
        "RefH": (500, _long(24, 2.5e-3) | adversarial(0, 1) | _filtered(512)),
        **dict.fromkeys(("RotH", "AttH"), (500, _long(12, 3e-3))),
    },
}
_CONVERGING: dict[str, Settings] = {
    "ExpressivE": schedule(30, 1e-2)
    | adversarial(3, 2)
    | _pool(64, 2, from_batch=48)
    | _options(initial_scale=0.3),
    "RotH": schedule(40, 5e-3) | sigmoid(10),
    "ConE": schedule(10, 3e-2) | _pool(16, 1, from_batch=12) | {"validation_triples": 300},
}
_SCORERS = {"TransE": "TransEL1", "DistMult-N3": "DistMult", "ComplEx-N3": "ComplEx"}


def baseline(dataset: str, method: str, dim: int = 32) -> Recipe:
    """Chami et al.'s models have a curvature for each relation."""
    if method in _CHAMI:
        settings = _LOW[dataset].get(method, {}) | _options(curvature_per_relation=True)
        return plain(dataset, method, dim).replace(**settings)
    return Recipe(method, dim, **_LOW[dataset][method])


def high_dimensional(dataset: str, method: str) -> Recipe:
    dim, settings = _HIGH[dataset][method]
    if method in _CHAMI:
        return baseline(dataset, method, dim).replace(**settings)
    return Recipe(_SCORERS.get(method, method), dim, **settings)


def converging(method: str, dim: int) -> Recipe:
    """On WN18RR, validated up to ten times under protocol `seen`."""
    recipe = baseline("wn18rr", method, dim).replace(**_CONVERGING.get(method, {}))
    return recipe.replace(validate_every=-(-recipe.epochs // 10), validation_protocol="seen")
