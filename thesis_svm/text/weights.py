"""Term weights: the SMART triples, and binary, frequency and Hadamard weights (Kinto 5.2)."""

from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.sparsefuncs_fast import (
    inplace_csr_row_normalize_l1,
    inplace_csr_row_normalize_l2,
)
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from thesis_svm.estimators.fitting import fits_in_one_step, on_one_model
from thesis_svm.estimators.validation import check_rows
from thesis_svm.sklearn_internals import StrOptions, fit_context

# Each scheme is three letters: a local weight, a term weight and a normalisation.
_SCHEMES = {"".join(letters): letters for letters in product("nlab", "nt", "nc")} | {
    "binary": ("b", "n", "n"),
    "frequency": ("n", "n", "s"),
    "hadamard": ("n", "h", "n"),
}
WEIGHTINGS = StrOptions({*_SCHEMES, *(name.upper() for name in _SCHEMES if len(name) == 3)})

_NORMALISE = inplace_csr_row_normalize_l1, inplace_csr_row_normalize_l2


class SmartTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turn term counts into term weights.

    Parameters
    ----------
    weighting : str, default="ltc"
        A SMART triple, one letter for each factor. A term that is absent always weighs 0.

        1. Term frequency: ``n`` is tf, ``l`` is 1 + ln tf, ``a`` is 0.5 + tf / (2 max tf) with
           the maximum over the document's row, and ``b`` is 1.
        2. Document frequency: ``n`` is 1, and ``t`` is ln(n / df + 1).
        3. Normalisation: ``n`` is none, and ``c`` scales each row to unit length.

        Or ``"binary"``; ``"frequency"``, which is tf over the row's sum; or ``"hadamard"``,
        which is tf times the term's count in all training documents.

    Attributes
    ----------
    term_weights_ : ndarray of shape (n_terms,)
        The second factor, learned from the training documents.

    Examples
    --------
    >>> from thesis_svm.text import SmartTransformer
    >>> SmartTransformer("ann").fit_transform([[4, 1, 0]]).toarray()
    array([[1.   , 0.625, 0.   ]])
    """

    _parameter_constraints: ClassVar[dict] = {"weighting": [WEIGHTINGS]}

    def __init__(self, weighting: str = "ltc") -> None:
        self.weighting = weighting

    @fits_in_one_step
    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the term weights from counts of shape (n_documents, n_terms)."""
        counts = self._check_counts(X, reset=True)
        n_documents, n_terms = counts.shape
        letter = _SCHEMES[self.weighting.lower()][1]
        if letter == "t":
            document_counts = np.bincount(counts.indices, minlength=n_terms)
            self.term_weights_ = np.log1p(n_documents / np.maximum(document_counts, 1))
        elif letter == "h":
            self.term_weights_ = np.bincount(counts.indices, counts.data, minlength=n_terms)
        else:
            self.term_weights_ = np.ones(n_terms)
        return self

    @on_one_model
    def transform(self, X: Any) -> sparse.csr_matrix:
        """Weigh counts of shape (n_documents, n_terms)."""
        check_is_fitted(self)
        weights = self._check_counts(X, reset=False)
        local, _, normalisation = _SCHEMES[self.weighting.lower()]
        weights.data = _local_weights(weights, local) * self.term_weights_[weights.indices]
        if normalisation != "n":
            _NORMALISE[normalisation == "c"](weights)
        return weights

    def _check_counts(self, X: Any, reset: bool) -> sparse.csr_matrix:
        if reset or not sparse.issparse(X) or not X.nnz:
            X = validate_data(
                self, X, accept_sparse="csr", reset=reset, ensure_min_samples=int(reset)
            )
        else:
            X = check_rows(self, X, reset)  # far quicker on one document
        counts = sparse.csr_matrix(X, dtype=np.float64, copy=True)
        counts.sum_duplicates()
        counts.eliminate_zeros()
        if counts.nnz:
            check_non_negative(counts, "SmartTransformer")
        return counts

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags


def _local_weights(counts: sparse.csr_matrix, letter: str) -> np.ndarray:
    if letter == "l":
        return 1 + np.log(counts.data)
    if letter == "a":
        largest = counts.max(axis=1).toarray().ravel()
        return 0.5 + counts.data / (2 * np.repeat(largest, np.diff(counts.indptr)))
    if letter == "b":
        return np.ones(counts.nnz)
    return counts.data
