"""From whatever a user passes as X to numbers, category codes and word counts.

Reading is done once. Whatever weighs one column against another is left to each fold's `Encoder`.
"""

from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import validate_data

from thesis_svm.auto.far_values import fill_values, pulling_in
from thesis_svm.auto.splits import find_copies
from thesis_svm.datasets.columns import Format, infer_formats
from thesis_svm.datasets.parsers import TableParser, as_frame
from thesis_svm.kernels.extremes import GAP
from thesis_svm.text import SmartVectorizer


class Table(NamedTuple):
    """Rows that have been read."""

    numbers: Any  # (n, columns): an array with NaN for a gap, or a CSR matrix
    codes: np.ndarray  # (n, columns) of categories; -1 for one that training never met
    counts: list[Any]  # of stems, for each column of text

    def take(self, rows: np.ndarray) -> "Table":
        """Some of the rows."""
        return Table(self.numbers[rows], self.codes[rows], [each[rows] for each in self.counts])


class Reader:
    """Reads new rows as the training rows were read."""

    parser: TableParser | None = None  # None for a matrix
    is_sparse = False
    knots: Mapping[int, Any] = {}  # of the columns whose far values are pulled in

    def learn(self, model: Any, X: Any) -> tuple[Table, np.ndarray]:
        """The training rows, and a number for each that its copies share."""
        self.fills: dict[int, np.ndarray] = {}
        if (frame := _frame(X)) is None:
            self.formats: dict[Any, Format] = {}
            X = _matrix(model, X, reset=True)
            self.is_sparse = sparse.issparse(X) and 2 * X.nnz <= X.shape[0] * X.shape[1]
            table = self._of_matrix(X)
            copies = find_copies(table.numbers)
        else:
            validate_data(model, frame, skip_check_array=True)
            self.header = [str(name) for name in frame.columns]
            frame = frame.set_axis(self.header, axis=1)
            parsed = self._learn_formats(model, frame)
            levels = {name: sorted(set(parsed[name])) for name in self.names("category")}
            self.levels = {name: dict(zip(keys, count())) for name, keys in levels.items()}
            self.vectorizers = {
                name: SmartVectorizer("nnn", language=model.language, keep_digits=True)
                for name in self.names("text")
            }
            counts = [each.fit_transform(parsed[name]) for name, each in self.vectorizers.items()]
            table = self._of_columns(parsed, counts)
            self.spellings = {
                name: pd.Series(frame[name].array, codes).drop_duplicates()
                for name, codes in zip(self.levels, table.codes.T, strict=True)
            }
            copies = find_copies(parsed, has_text=bool(counts))
        self._find_far_values(table.numbers)
        return table._replace(numbers=self._tamed(table.numbers)), copies

    def read(self, model: Any, X: Any) -> Table:
        """New rows. A table's columns are found by name, or in an array by position."""
        if self.parser is None:
            return self._of_matrix(_matrix(model, X, reset=False))
        if isinstance(X, np.ndarray | list) and np.shape(X[:1]) == (1, len(self.header)):
            X = pd.DataFrame(X, columns=self.header)
        elif isinstance(X, dict | pd.Series) and (name := next(iter(self.parser.formats))) in X:
            X = [dict(X)] if not np.ndim(X[name]) else X  # one row
        parsed = self.parser.columns(X)
        counts = [each.transform(parsed[name]) for name, each in self.vectorizers.items()]
        return self._of_columns(parsed, counts)

    def names(self, *kinds: str) -> list[Any]:
        """The columns of these kinds."""
        return [name for name, format in self.formats.items() if format.kind in kinds]

    def describe(self, table: Table) -> list[tuple[Any, str, str]]:
        """Each column, how it was read, and remarks."""
        if sparse.issparse(table.numbers):
            remark = "sparse" + "; far values pulled in" * bool(self.knots)
            return [(f"all {table.numbers.shape[1]:,}", "number", remark)]
        formats = self.formats or dict.fromkeys(range(table.numbers.shape[1]), Format("number"))
        remarks = {name: [format.remark] for name, format in formats.items()}
        numeric = self.names("number", "date") if self.formats else list(formats)
        for column, n_gaps in enumerate(np.isnan(table.numbers).sum(axis=0)):
            fills = [f"{value:g} taken as missing" for value in self.fills.get(column, ())]
            fills += ["far values pulled in"] * (len(self.knots.get(column, [()])[0]) > 2)
            remarks[numeric[column]] += [*fills, f"{n_gaps:,} missing" if n_gaps else ""]
        for name in self.names("category"):
            remarks[name].append(f"{len(self.levels[name]):,} values")
        for name in self.names("text"):
            remarks[name].append(f"{len(self.vectorizers[name].vocabulary_):,} stems")
        return [(k, formats[k].kind, "; ".join(filter(None, remarks[k]))) for k in formats]

    def _learn_formats(self, model: Any, frame: pd.DataFrame) -> dict:
        if twice := frame.columns[frame.columns.duplicated()].tolist():
            raise ValueError(f"X has more than one column named {twice[0]!r}.")
        if not frame.size:
            raise ValueError(f"X is empty: its shape is {frame.shape}.")
        given = dict(model.formats or ({"text": "text"} if frame.attrs.get("documents") else {}))
        if any(isinstance(format, Format) for format in given.values()):
            self.formats = given
        else:
            kinds = {str(name): kind for name, kind in given.items()}
            for name, kind in kinds.items():
                if name not in self.header or kind not in ("number", "category", "text", "ignored"):
                    raise ValueError(
                        "formats must map columns of X to 'number', 'category', 'text' or "
                        f"'ignored', but it maps {name!r} to {kind!r}."
                    )
            try:
                self.formats = infer_formats(frame, kinds, "", "", "")[0]
            except ValueError as error:
                error.add_note("Here, convert the column, or give its kind in `formats`.")
                raise
        used = {name: each for name, each in self.formats.items() if each.kind != "ignored"}
        if not used:
            why = "; ".join(f"{name!r}: {each.remark}" for name, each in self.formats.items())
            raise ValueError(f"No column is left to learn from ({why}).")
        self.parser = TableParser(used)
        return self.parser.columns(frame)

    def _of_matrix(self, X: Any) -> Table:
        X = sparse.csr_matrix(X) if self.is_sparse else X.toarray() if sparse.issparse(X) else X
        return Table(self._tamed(X), np.empty((X.shape[0], 0), int), [])

    def _of_columns(self, parsed: dict[str, np.ndarray], counts: list[Any]) -> Table:
        n_rows = len(next(iter(parsed.values())))
        if not n_rows:
            raise ValueError("X has no rows.")
        numbers = np.array([parsed[name] for name in self.names("number", "date")], float)
        codes = [[each.get(key, -1) for key in parsed[name]] for name, each in self.levels.items()]
        numbers = self._tamed(numbers.reshape(-1, n_rows).T)
        return Table(numbers, np.array(codes, int).reshape(-1, n_rows).T, counts)

    def _find_far_values(self, numbers: Any) -> None:
        if sparse.issparse(numbers):  # it has no gaps, and its zeros must stay zeros
            sizes = abs(by_column := numbers.tocsc())
            sizes.eliminate_zeros()
            ranges = sizes.max(axis=0).multiply(sizes.power(-1).max(axis=0)).toarray().ravel()
            wide = np.flatnonzero((ranges > GAP) & (sizes.max() > 1)).tolist()
            columns = {k: np.r_[0, (each := by_column[:, k].data), 0 * each] for k in wide}
        else:
            for k, column in enumerate(numbers.T):
                # A column with gaps has its own way to say "missing", and keeps its codes apart.
                codes, has_gaps = fill_values(column), np.isnan(column).any()
                if len(codes) and not (has_gaps and pulling_in(column)):
                    self.fills[k] = codes
            columns = dict(enumerate(self._tamed(numbers).T))
        self.knots = {k: knots for k, each in columns.items() if (knots := pulling_in(each))}
        for k, name in enumerate(self.names("number", "date")):
            if self.formats[name].kind == "date":  # or the future would be unlike every known row
                ends = np.array([np.nanmin(columns[k]), np.nanmax(columns[k])])
                self.knots = {k: (ends, ends), **self.knots}

    def _tamed(self, numbers: Any) -> Any:
        if not (self.fills or self.knots):
            return numbers
        numbers = numbers.tocsc() if self.is_sparse else numbers.copy()
        for column, values in self.fills.items():
            numbers[np.isin(numbers[:, column], values), column] = np.nan
        for k, knots in self.knots.items():
            own = numbers.data[slice(*numbers.indptr[k:][:2])] if self.is_sparse else numbers[:, k]
            own[:] = np.interp(own, *knots)
        return numbers.tocsr() if self.is_sparse else numbers


def _frame(X: Any) -> pd.DataFrame | None:
    """X as a data frame, unless it is a matrix of numbers."""
    if isinstance(X, str):
        raise ValueError("Expected rows or a list of documents, got one string.")
    if hasattr(X, "columns"):
        return as_frame(X)
    if sparse.issparse(X) or getattr(getattr(X, "dtype", None), "kind", "O") in "biufc":
        return None
    cells = np.asarray(X, dtype=object)
    if cells.ndim == 1 and len(cells) and isinstance(cells[0], Mapping):
        return as_frame(list(cells))
    if cells.ndim > 2 or not any(isinstance(cell, str) for cell in cells.flat):
        return None
    frame = pd.DataFrame(cells, columns=["text"] if cells.ndim == 1 else None)
    frame.attrs["documents"] = cells.ndim == 1
    return frame


def _matrix(model: Any, X: Any, reset: bool) -> Any:
    gaps = True if sparse.issparse(X) else "allow-nan"
    return validate_data(
        model, X, reset=reset, accept_sparse="csr", dtype=np.float64, ensure_all_finite=gaps
    )
