"""Open a reader's own data: a CSV, Excel, ARFF or LIBSVM file, or a folder of documents."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path, PurePath
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from thesis_svm.datasets.arff import parse_arff
from thesis_svm.datasets.delimited import SAMPLE, csv_rows, sheet_rows
from thesis_svm.datasets.layout import tables
from thesis_svm.datasets.options import Reading

Rows: TypeAlias = pd.DataFrame | sparse.csr_matrix
Batch: TypeAlias = tuple[Rows, np.ndarray | None]  # a LIBSVM file's labels are not in a column

_PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm")
_ADVICE = {
    ".xls .xlsb .ods .numbers .parquet .json .jsonl": "Save it as CSV or .xlsx.",
    ".pdf .doc .docx .odt .rtf": "Save it as plain text.",
    ".zip .gz .bz2 .xz .tar .tgz .7z .rar .zst": "Unpack it first.",
}
_DAMAGE = (EOFError, OSError, SyntaxError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
_LARGEST_FILE = 500_000_000  # bytes, unpacked; its cells take ten times as much memory
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}
_ARFF = re.compile(r"(?i)(?:\s*+%.*+)*+\s*@relation\s")
_LIBSVM = re.compile(r"(?m)^[ \t]*[-+]?[\d.][\d.,eE+-]*[ \t]+(qid:\d+[ \t]+)?\d+:[-+.\d]\S*(\s|$)")


def read_rows(
    path: str | PathLike[str], *, encoding: str = "utf-8-sig", sheet: str = "", header: str = ""
) -> Rows:
    """Read every row as it stands, for a saved model to predict.

    Parameters
    ----------
    path : path-like
        A file or folder, as for `read_examples`. Targets may be absent, except that each line of
        a LIBSVM file starts with some number.
    encoding, sheet, header : str, optional
        As for `read_examples`.

    Returns
    -------
    DataFrame or sparse matrix
        A table's cells, by line number; the `text` and `class` (subfolder) of each document, by
        its path; or a LIBSVM file's features.
    """
    ((rows, _),) = open_data(path, Reading(encoding, sheet, header))
    return rows


def read_arff(path: str | PathLike[str], *, encoding: str = "utf-8-sig") -> pd.DataFrame:
    """Read a dense or sparse ARFF file, which may be compressed, as a data frame.

    Numeric attributes become floats, nominal ones categoricals with their declared levels, strings
    text and dates ISO text. Missing values are NaN. WEKA puts the target last. Invalid ARFF, a
    weight other than 1 or a relational attribute raises a `ValueError` that names the line.
    """
    reading = Reading(encoding)
    with _opened(Path(path), reading) as (stream, _):
        (table,) = parse_arff(reading.text(stream), reading)
    return table.reset_index(drop=True)


def open_data(path: str | PathLike[str], reading: Reading) -> Iterator[Batch]:
    """The rows of a file or folder, in one batch unless `reading` asks for several."""
    path = Path(path).expanduser()
    if path.is_dir():
        found = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
        yield from open_documents(path, sorted(filter(_is_shown, found)), reading)
        return
    with _opened(path, reading) as (stream, suffix):
        if suffix in _WORKBOOKS:
            parts = zipfile.ZipFile(stream).infolist()
            _check_size(sum(part.file_size for part in parts), "The workbook")
            frames = tables(sheet_rows(stream, reading.sheet, reading.names), ",", reading)
        else:
            text = reading.text(stream)
            head = "".join(islice(text, SAMPLE))
            text.seek(0)
            uncommented = re.sub(r"#.*", "", head)
            is_table = suffix in (".csv", ".tsv") and re.search("[,;]", uncommented)
            is_table = is_table or re.match(r"\s*[^\s\d.+-]", uncommented)  # no label comes first
            if suffix == ".arff" or _ARFF.match(head):
                frames = parse_arff(text, reading)
            elif is_table or not _LIBSVM.search(uncommented):
                frames = tables(*csv_rows(text, reading.names), reading)
            else:
                width = max(line.count(":") for line in head.splitlines())
                yield from map(_parse_libsvm, reading.batches(enumerate(text, 1), width))
                return
        yield from ((frame, None) for frame in frames)


def open_documents(folder: Path, files: list[Path], reading: Reading) -> Iterator[Batch]:
    """The text of some files of a folder, each with its subfolder as its class."""
    if not files:
        raise ValueError(f"There are no documents in {folder}.")
    for batch in reading.batches(iter(files), width=1000):
        texts, size = [], 0
        for file in batch:
            with _opened(folder / file, reading) as (stream, _):
                texts.append(reading.text(stream).read())
            _check_size(size := size + len(texts[-1]), f"{folder}: the text")
        classes = pd.Categorical([file.parts[0] if file.parent.parts else None for file in batch])
        names = pd.Index([file.as_posix() for file in batch], name="file")
        yield pd.DataFrame({"text": texts, "class": classes}, names), None


@contextmanager
def _opened(path: Path, reading: Reading) -> Iterator[tuple[IO[bytes], str]]:
    """The unpacked bytes, and the suffix that they would have. Errors come to name the file."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        try:
            can_stream, suffix = reading.in_batches and stream.seekable(), path.suffix.lower()
            if suffix == ".zip":
                stream, suffix = _only_member(stack.enter_context(zipfile.ZipFile(stream)))
            elif suffix in _PACKED:
                stream, suffix = _PACKED[suffix](stream), path.with_suffix("").suffix.lower()
            for suffixes, advice in _ADVICE.items():
                if suffix in suffixes.split():
                    raise ValueError(f"A {suffix} file cannot be read. {advice}")
            yield (stream if can_stream and suffix not in _WORKBOOKS else _whole(stream)), suffix
        except UnicodeError as error:
            raise ValueError(
                f"{path} is not text in the encoding {reading.encoding} "
                f"({getattr(error, 'reason', error)}). Save it as UTF-8, or set the parameter "
                "`encoding`: Excel on Windows writes cp1252, or utf-16 for Unicode text."
            ) from None
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or not what its name says: {error}") from None
        except (ValueError, LookupError) as error:
            raise ValueError(f"{path}: {error}") from None


def _is_shown(path: PurePath) -> bool:
    return not any(part.startswith(".") or part.lower() in _SYSTEM_FILES for part in path.parts)


def _only_member(archive: zipfile.ZipFile) -> tuple[IO[bytes], str]:
    names = [name for name in archive.namelist() if name[-1] != "/" and _is_shown(PurePath(name))]
    if len(names) != 1:
        raise ValueError(f"The archive holds {len(names)} files, not one. Unpack it first.")
    try:
        return archive.open(names[0]), PurePath(names[0]).suffix.lower()
    except RuntimeError:
        raise ValueError("It has a password or a rare compression. Unpack it first.") from None


def _whole(stream: IO[bytes]) -> IO[bytes]:
    content = io.BytesIO()
    while chunk := stream.read(2**20):
        content.write(chunk)
        _check_size(content.tell(), "The content")
    content.seek(0)
    return content


def _check_size(size: int, what: str) -> None:
    if size > _LARGEST_FILE:
        raise ValueError(f"{what} is over {_LARGEST_FILE // 10**6} MB. Save a sample of its rows.")


def _parse_libsvm(lines: list[tuple[int, str]]) -> Batch:
    file = io.BytesIO("".join(text for _, text in lines).encode())
    try:
        # Column j is feature j in every file. Left to guess, the loader shifts some files by one.
        X, y = load_svmlight_file(file, zero_based=True)
    except (ValueError, OverflowError) as error:
        line = lines[file.getvalue().count(b"\n", 0, file.tell() - 1)][0]
        raise ValueError(f"Line {line} is not in LIBSVM's format: {error}") from None
    if not np.isfinite(X.data).all():
        row = np.searchsorted(X.indptr, np.isfinite(X.data).argmin(), side="right") - 1
        line = [line for line, text in lines if text.partition("#")[0].strip()][row]
        raise ValueError(f"Line {line} has a feature that is NaN or infinite.")
    return sparse.csr_matrix(X), y
