"""From a reader's own data to features, targets and a task."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
import pandas as pd
from scipy import sparse

from thesis_svm.datasets.columns import Column, Format, infer_formats, parse_column
from thesis_svm.datasets.files import Rows, open_data
from thesis_svm.datasets.options import Reading, check_choice
from thesis_svm.datasets.parsers import (
    SparseParser,
    TableParser,
    as_frame,
    find_column,
    find_columns,
)
from thesis_svm.datasets.targets import labelled_rows, read_target


@dataclass(frozen=True)
class Examples:
    """What :func:`read_examples` found. Rows without a target are left out.

    Attributes
    ----------
    rows : DataFrame or sparse matrix of shape (n, n_columns)
        As they stand in the file.
    parser : transformer
        Turns `rows`, and new rows like them, into `X`.
    X : DataFrame or sparse matrix of shape (n, d)
        Numbers and dates (in days) as floats, NaN where missing; categories and text as strings.
    y : ndarray of shape (n,)
        Labels as the file spells them, or floats.
    target, task, reason : str
        The target's name, "classification" or "regression", and why.
    formats : dict of str to Format
        The `kind` of each column but the target, with a `remark`. Empty for a LIBSVM file.
    notes : list of str
        Whatever was skipped, merged or assumed.
    target_format : Format
        How the target was read.
    unlabelled : list of str
        The values that were named as gaps in it.

    Examples
    --------
    >>> import pandas as pd
    >>> from thesis_svm.datasets import read_examples
    >>> read_examples(pd.DataFrame({"x": [1, 5, 2], "y": ["a", "b", None]})).y.tolist()
    ['a', 'b']
    """

    rows: Rows
    parser: TableParser | SparseParser
    X: Rows
    y: np.ndarray
    target: str
    task: str
    reason: str
    formats: dict[str, Format]
    notes: list[str]
    target_format: Format
    unlabelled: list[str]


def read_examples(
    data: str | PathLike[str] | pd.DataFrame,
    target: str = "",
    *,
    task: str = "auto",
    ignore: str | Sequence[str] = "",
    numbers: str | Sequence[str] = "",
    categories: str | Sequence[str] = "",
    texts: str | Sequence[str] = "",
    decimal: str = "",
    dates: str = "",
    encoding: str = "utf-8-sig",
    sheet: str = "",
    header: str = "",
    unlabelled: str | Sequence[str] = "",
) -> Examples:
    """Read data to learn from, work out what each column holds, and return :class:`Examples`.

    Parameters
    ----------
    data : path-like or DataFrame
        A CSV, Excel (.xlsx), ARFF or LIBSVM file, which may be packed as .gz, .bz2, .xz or .zip,
        of up to 500 MB unpacked; or a folder of text files with a subfolder for each class.
    target : str, optional
        The column to predict. By default the last.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" is classification if the target is words, has two values, or is a few whole numbers.
    ignore, numbers, categories, texts : str or list of str, optional
        Names of columns, in a list or separated by commas, to leave out or to read in this way.
    decimal : {".", ","}, optional
        The decimal mark, for a file that does not show it.
    dates : {"day-first", "month-first"}, optional
        The order in dates such as 01/02/2024, for a file that does not show it.
    encoding : str, default="utf-8-sig"
        Of any file but a workbook, such as "cp1252". The default is UTF-8.
    sheet : str, optional
        The sheet to read, in a workbook that has several.
    header : {"yes", "no"}, optional
        Whether the first row names the columns, for a file that does not show it.
    unlabelled : str or list of str, optional
        Values of the target, such as "NA" or "-1", that mark rows to leave out.

    Raises
    ------
    ValueError
        If a value is ambiguous or does not fit its column. The message names its line.

    Examples
    --------
    >>> import pandas as pd
    >>> from thesis_svm.datasets import read_examples
    >>> cells = pd.DataFrame({"area": ["72,5", "", "48"], "rent": ["1.250", "980", "700"]})
    >>> examples = read_examples(cells, "rent")
    >>> examples.task, examples.X["area"].tolist(), examples.y.tolist()
    ('regression', [72.5, nan, 48.0], [1250.0, 980.0, 700.0])
    """
    check_choice("task", task, ["auto", "classification", "regression"])
    check_choice("decimal", decimal, ["", ".", ","])
    check_choice("dates", dates, ["", "day-first", "month-first"])
    if isinstance(data, str | PathLike):
        reading = Reading(encoding, sheet, header, [target] * bool(target))
        ((rows, labels),) = open_data(data, reading)
    else:
        rows, labels = as_frame(data).rename(columns=str), None
    marks = _listed(unlabelled, [])
    if labels is not None:
        if ignore or numbers or categories or texts:
            raise ValueError("A LIBSVM file has no named columns to leave out or read otherwise.")
        return _sparse_examples(rows, labels, task, marks)

    named = {"ignored": ignore, "number": numbers, "category": categories, "text": texts}
    kinds = {
        name: kind
        for kind, names in named.items()
        for name in find_columns(_listed(names, rows.columns), rows.columns)
    }
    notes = list(rows.attrs.get("notes", []))
    if rows.index.name == "file":
        _check_subfolders(rows, data)
        target, kinds = "class", {"text": "text"}
    elif rows.shape[1] < 2:
        raise ValueError(
            "The table has only one column. Separate its cells by commas, semicolons or tabs."
        )
    elif not target:
        target = rows.columns[-1]
        notes.append(f"No target was named, so it is the last column, {target!r}.")
    target = find_column(target, rows.columns)
    rows = rows[labelled_rows(rows, target, marks, notes)]
    if rows.empty:
        raise ValueError(f"No row has a value of the target, {target!r}. Name another `target`.")

    asked = {target: "category"} if task == "classification" else {}
    formats, columns = infer_formats(rows, kinds | asked, target, decimal, dates)
    format = formats.pop(target)
    if asked and kinds.get(target) != "category":
        format = replace(format, remark="")  # asking for classes does not say that "NA" is one
    is_declared = rows.attrs.get("declared", False)
    y, known, format, task, reason = read_target(columns[target], format, task, is_declared, notes)
    used = {name: format for name, format in formats.items() if format.kind != "ignored"}
    if not used:
        why = "; ".join(f"{name!r}: {format.remark}" for name, format in formats.items())
        raise ValueError(f"No column is left to learn from ({why}).")
    X = pd.DataFrame({name: parse_column(columns[name], used[name]) for name in used}, rows.index)
    X = X[known]
    if len(used) > 1:
        _refuse_row_numbers(X, [name for name in used if name not in kinds], y, task)
    parser = TableParser(used)
    return Examples(rows[known], parser, X, y, target, task, reason, formats, notes, format, marks)


def _sparse_examples(
    rows: sparse.csr_matrix, labels: np.ndarray, task: str, marks: list[str]
) -> Examples:
    serials = rows[:, 0].toarray().ravel()
    are_serials = ((serials % 1 == 0) & (serials > 0) & (serials < rows.shape[1])).all()
    if are_serials and 2 < len(set(serials)) == len(serials):
        raise ValueError(
            "Feature 0 numbers the rows, so the file holds a precomputed kernel. "
            "Give the features, or fit SVC(kernel='precomputed') in Python."
        )
    notes: list[str] = []
    labelled = labelled_rows(pd.DataFrame({"label": labels}), "label", marks, notes)
    column = Column(pd.Series(labels[labelled], name="label"))
    y, _, format, task, reason = read_target(column, Format("number"), task, False, notes)
    rows = rows[labelled]
    parser = SparseParser(np.unique(rows.indices))
    X = parser.transform(rows)
    return Examples(rows, parser, X, y, "label", task, reason, {}, notes, format, marks)


def _check_subfolders(documents: pd.DataFrame, folder: object) -> None:
    names = set(documents["class"].dropna())
    if len(names) < 2:
        raise ValueError(f"{folder} needs a subfolder of documents for each class, two or more.")
    if {"train", "test"} <= {name.lower().split("-")[-1] for name in names}:
        raise ValueError(f"{folder} holds a split, not classes. Give its training subfolder.")


def _listed(names: str | Sequence[str], whole: Iterable[str]) -> list[str]:
    """A list of names, from a list or from one string, which may be a `whole` name with commas."""
    if isinstance(names, str):
        names = [names] if names in whole else next(csv.reader([names], skipinitialspace=True))
    return [str(name) for name in names if name != ""]


def _refuse_row_numbers(X: pd.DataFrame, names: list[str], y: np.ndarray, task: str) -> None:
    """In a file that is sorted by its target, a counter gives the answer away."""
    if task == "classification":
        is_sorted = (y[1:] != y[:-1]).sum() < len(set(y)) <= len(y) / 4
    else:
        is_sorted = (np.diff(y) >= 0).all() or (np.diff(y) <= 0).all()
    for name in names if is_sorted and len(y) >= 12 else ():
        values = X[name].to_numpy()
        is_whole = values.dtype == float and not (values % 1).any()
        if is_whole and (np.diff(values) > 0).all():
            raise ValueError(
                f"Column {name!r} counts up in a file that is sorted by its target. Name it in the "
                "parameter `ignore` if it numbers the rows, or in `numbers` if it is a feature."
            )
