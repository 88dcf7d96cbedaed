"""The runs of SpeedE, and of the models that the two papers quote from others.

The settings of a row that results/ marks `not run` are a starting point, and are not tuned.
"""

from mulde_recipes import Settings, adversarial, plain, schedule
from tfkge import Negatives
from tfkge.recipes import Recipe

_CHAMI = ("RefH", "RotH", "AttH")


def _pool(count: int, resampled: int = 4, filtered: bool = False) -> Settings:
    return {"negatives": Negatives(count, filtered=filtered, resampled=resampled)}


def _softmax(count: int, filtered: bool = False) -> Settings:
    return {"loss": "Softmax", "negatives": Negatives(count, filtered=filtered)}


def _options(**options: object) -> Settings:
    return {"scorer_options": options}


_YAGO_PARALLELOGRAM = schedule(60, 1e-2) | adversarial(100, 2) | _pool(2000) | {"batch_size": 2000}
_FB_PARALLELOGRAM = schedule(30, 5e-3) | adversarial(2, 4) | _pool(256, filtered=True)
_LOW: dict[str, dict[str, Settings]] = {
    "wn18rr": {
        "SpeedE": schedule(90, 1.5e-2) | adversarial(3, 2) | _pool(200),
        "MinSpeedE": schedule(90, 1.5e-2) | adversarial(3, 2) | _pool(200),
        "ExpressivE": schedule(60, 1.5e-2) | adversarial(2, 3) | _pool(200),
        "RotatE": schedule(50, 1e-2) | adversarial(3, 1) | _pool(128),
        "TuckER": schedule(30, 2e-2) | _softmax(512),
        "ConE": schedule(20, 2e-2) | _pool(32, 2),
    },
    "fb15k-237": {
        "SpeedE": _FB_PARALLELOGRAM | _options(band_width=0.1, slopes="equal"),
        "MinSpeedE": _FB_PARALLELOGRAM | _options(band_width=0.1),
        "ExpressivE": _FB_PARALLELOGRAM,
        "RotatE": schedule(20, 1e-2) | adversarial(3, 1) | _pool(128, filtered=True),
        "TuckER": schedule(15, 1e-2) | _softmax(512, filtered=True),
        "ConE": schedule(10, 1e-2) | adversarial(0, 1) | _pool(32, 2, filtered=True),
    },
    "yago3-10": {
        **dict.fromkeys(("SpeedE", "MinSpeedE", "ExpressivE"), _YAGO_PARALLELOGRAM),
        "TuckER": schedule(30, 1e-2) | _softmax(1024),
        "ConE": schedule(15, 1e-2) | _pool(64, 2),
    },
}
_WN_BILINEAR = schedule(30, 1e-2) | _softmax(1024)
_FB_BILINEAR = schedule(10, 5e-3) | _softmax(1024, filtered=True)
# Each method's dimension and settings.
_HIGH: dict[str, dict[str, tuple[int, Settings]]] = {
    "wn18rr": {
        "TransE": (200, schedule(30, 5e-3) | adversarial(6, 0.5) | _pool(128)),
        "DistMult": (200, _WN_BILINEAR),
        "ComplEx": (200, _WN_BILINEAR),
        "DistMult-N3": (500, _WN_BILINEAR | _options(n3=0.1)),
        "ComplEx-N3": (500, _WN_BILINEAR | _options(n3=0.1)),
        "QuatE": (400, _WN_BILINEAR | _options(n3=0.1)),
        "ConvE": (200, schedule(60, 3e-3) | _softmax(1024) | _options(dropouts=[0.2, 0.2, 0.3])),
        "RotatE": (500, schedule(40, 3e-3) | adversarial(9, 0.5) | _pool(128)),
        "TuckER": (
            200,
            schedule(60, 1e-2)
            | _softmax(1024)
            | _options(relation_dim=30, dropouts=[0.2, 0.2, 0.3]),
        ),
    },
    "fb15k-237": {
        "TransE": (200, schedule(10, 3e-3) | adversarial(9, 1) | _pool(128, filtered=True)),
        "DistMult": (200, _FB_BILINEAR),
        "ComplEx": (200, _FB_BILINEAR),
        "DistMult-N3": (500, _FB_BILINEAR | _options(n3=0.05)),
        "ComplEx-N3": (500, _FB_BILINEAR | _options(n3=0.05)),
        "QuatE": (400, _FB_BILINEAR | _options(n3=0.05)),
        "ConvE": (200, _FB_BILINEAR | schedule(25, 3e-3) | _options(dropouts=[0.2, 0.2, 0.5])),
        "RotatE": (500, schedule(20, 2e-3) | adversarial(9, 1) | _pool(128, filtered=True)),
        "TuckER": (200, _FB_BILINEAR | schedule(10, 3e-3) | _options(dropouts=[0.3, 0.4, 0.5])),
    },
}
_SCORERS = {"TransE": "TransEL1", "DistMult-N3": "DistMult", "ComplEx-N3": "ComplEx"}


def baseline(dataset: str, method: str, dim: int = 32) -> Recipe:
    """Chami et al.'s models have a curvature for each relation."""
    if method in _CHAMI:
        return plain(dataset, method, dim).replace(**_options(curvature_per_relation=True))
    return Recipe(method, dim, **_LOW[dataset][method])


def high_dimensional(dataset: str, method: str) -> Recipe:
    if method in _CHAMI:
        return baseline(dataset, method, 500)
    dim, settings = _HIGH[dataset][method]
    return Recipe(_SCORERS.get(method, method), dim, **settings)


def converging(method: str, dim: int) -> Recipe:
    """On WN18RR, validated ten times under protocol `seen`."""
    recipe = baseline("wn18rr", method, dim)
    return recipe.replace(validate_every=-(-recipe.epochs // 10), validation_protocol="seen")
