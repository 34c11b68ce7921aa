"""The search space and the prior for an SVM, wherever it sits in an estimator."""

from copy import deepcopy
from functools import cache
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.sparsefuncs import mean_variance_axis

from thesis_svm.kernels.extremes import ordinary_deviations
from thesis_svm.search.prior import learned_prior
from thesis_svm.search.space import SearchSpace
from thesis_svm.search.stored import LOG2_C, LOG2_GAMMA, load_surfaces

# Souza's grid suits data of about this spread: that of 16 standardised features.
_REFERENCE_SPREAD = 16
# Below this standard deviation the default tube would swallow much of a regression target.
_SMALL_TARGET = 0.5
# The prior holds some 200 surfaces at every pair of C and gamma.
_MAX_PAIRS = 50_000

_SIGNATURES = (
    {"C", "gamma", "kernel"},
    {"nu", "gamma", "kernel", "class_weight"},
    {"C", "loss", "intercept_scaling"},  # the linear machines
)

_shipped = cache(load_surfaces)


class ScaledSVM(NamedTuple):
    """An SVM inside an estimator, and the scale of the data that reaches it."""

    svm: Any
    prefix: str  # of its parameters, such as "svc__"
    spread: float  # the summed variance of the features, without extreme rows
    target_scale: float  # the standard deviation of a regression target, else 1
    most_nu: float = 1.0  # that the classes' sizes allow


def find_svm(estimator: BaseEstimator) -> list[tuple[str, Any]]:
    """The way from an estimator to its SVM, as (parameter name, part) pairs; empty if none."""
    parameters = estimator.get_params(deep=False)
    if any(names <= set(parameters) for names in _SIGNATURES):
        return [("", estimator)]
    if isinstance(estimator, Pipeline):
        name, inner = estimator.steps[-1]
    else:
        name = "regressor" if "regressor" in parameters else "estimator"
        inner = parameters.get(name)
    rest = find_svm(inner) if hasattr(inner, "get_params") else []
    return [(name + "__", estimator), *rest] if rest else []


class _Probe(BaseEstimator):
    """Takes the place of a pipeline's last step, and keeps what that step would be fitted on."""

    def __init__(self, step: Any) -> None:
        self.step = step

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        self.given_ = X, y, params
        return self

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.step)


def measure_svm(estimator: BaseEstimator, X: Any, y: Any, params: dict[str, Any]) -> ScaledSVM:
    """Pass the data through whatever precedes the SVM. Only two numbers are kept of that fit."""
    path = find_svm(estimator)
    if not path:
        name = type(estimator).__name__
        raise ValueError(f"{name} holds no SVM to tune, so it needs a search_space.")
    for _, part in path:
        if isinstance(part, Pipeline):
            name, last = part.steps[-1]
            probed = clone(part).set_params(**{name: _Probe(last)})
            probed.fit(deepcopy(X), y, **params)  # a step may work in place
            X, y, params = probed[-1].given_
        elif isinstance(part, TransformedTargetRegressor):
            fitted = clone(part).set_params(regressor=DummyRegressor()).fit(X, y)
            y = fitted.transformer_.transform(np.reshape(np.asarray(y), (len(y), -1)))
        else:
            params = {}  # what another wrapper passes on is not known
    svm = path[-1][1]
    target_scale = most_nu = 1.0
    if is_classifier(svm):
        sizes = np.unique(y, return_counts=True)[1] if hasattr(svm, "nu") else np.ones(1)
        most_nu = 2 * sizes.min() / (sizes.min() + sizes.max())
    else:
        target_scale = _spread(np.reshape(np.asarray(y), (-1, 1)), "y") ** 0.5
    kernel = _kernel(svm)
    measured = _spread(X, "X") if isinstance(kernel, str) and kernel != "precomputed" else 1.0
    prefix = "".join(name for name, _ in path)
    return ScaledSVM(svm, prefix, measured, float(target_scale), float(most_nu))


def _kernel(svm: Any) -> Any:
    return getattr(svm, "kernel", "linear")


def default_space(scaled: ScaledSVM) -> dict[str, list[float]]:
    """Souza's grid, moved by whole powers of two to the scale of the data."""
    svm = scaled.svm
    log2_spread = round(np.log2(scaled.spread))
    log2_C = LOG2_C + round(np.log2(scaled.target_scale))
    if _kernel(svm) == "rbf":
        shift = round(np.log2(_REFERENCE_SPREAD)) - log2_spread
        exponents = {"C": log2_C, "gamma": LOG2_GAMMA + shift}
    elif _kernel(svm) in ("poly", "sigmoid"):
        # A polynomial kernel grows with gamma, and a sigmoid saturates.
        exponents = {"C": log2_C, "gamma": np.arange(-8, 3) - log2_spread}
    elif hasattr(svm, "kernel"):
        exponents = {"C": log2_C - log2_spread}
    else:
        # A squared loss grows with the target as the penalty does. Past 2^10 little changes.
        exponents = {"C": (LOG2_C if "squared" in svm.loss else log2_C)[:16] - log2_spread}
    space = {name: (2.0**powers).tolist() for name, powers in exponents.items()}
    if hasattr(svm, "nu") and is_classifier(svm):
        del space["C"]
        # A fold's classes may be a little less even than those of all rows.
        space["nu"] = (0.8 * scaled.most_nu * 2.0 ** (np.arange(-12, 1) / 2)).tolist()
    elif hasattr(svm, "nu"):
        space["nu"] = [0.25, 0.5, 0.75]
    if scaled.target_scale < _SMALL_TARGET:
        for name, default in (("epsilon", 0.1), ("tol", 1e-3)):
            if getattr(svm, name, None) == default:
                space[name] = [default * scaled.target_scale]
    return {scaled.prefix + name: values for name, values in space.items()}


def has_prior(estimator: BaseEstimator, space: SearchSpace) -> bool:
    """Whether the space varies the C and gamma of an RBF machine, as the stored surfaces do."""
    path = find_svm(estimator)
    if not path or space.grid.size == 1:
        return False
    prefix = "".join(name for name, _ in path)
    ordered = {name for name, flag in zip(space.levels, space.grid.ordered, strict=True) if flag}
    return (
        {prefix + "C", prefix + "gamma"} <= ordered
        and len(space.levels[prefix + "C"]) * len(space.levels[prefix + "gamma"]) <= _MAX_PAIRS
        and space.levels.get(prefix + "kernel", [_kernel(path[-1][1])]) == ["rbf"]
        # Other steps that vary may change the scale, or be placeholders that cannot be fitted.
        and all(name.startswith(prefix) for name in space.levels)
    )


def default_prior(scaled: ScaledSVM, space: SearchSpace) -> np.ndarray:
    """The shipped surfaces on the space's grid, of shape (n_problems, *grid_shape or 1)."""
    names = [scaled.prefix + "C", scaled.prefix + "gamma"]
    past = learned_prior(
        _shipped("classification" if is_classifier(scaled.svm) else "regression"),
        C=_positive(space.levels[names[0]], otherwise=scaled.target_scale),
        gamma=_positive(space.levels[names[1]], otherwise=1 / scaled.spread),
        spread=scaled.spread,
        target_scale=scaled.target_scale,
    )
    past = past.reshape(past.shape + (1,) * (len(space.levels) - 2))
    return np.moveaxis(past, [1, 2], [1 + list(space.levels).index(name) for name in names])


def _positive(levels: list[Any], otherwise: float) -> list[Any]:
    return [each if isinstance(each, Real) and float(each) > 0 else otherwise for each in levels]


def _spread(X: Any, name: str) -> float:
    """The summed variance of the features without their fill values, or else 1."""
    X = ordinary_deviations(check_array(X, accept_sparse="csr", dtype=np.float64, input_name=name))
    variances = mean_variance_axis(X, axis=0)[1] if sparse.issparse(X) else X.var(axis=0)
    return float(variances.sum()) or 1.0
