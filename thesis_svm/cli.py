"""The ``thesis-svm`` command. Each subcommand imports what it needs, so that help is quick."""

import argparse
import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from thesis_svm.publish.errors import BuildError
from thesis_svm.resources import DATA

_BOOK_MODULES = ("ipykernel", "jupyter_book", "jupytext", "matplotlib", "papermill")
_DATA = "a CSV, .xlsx, ARFF or LIBSVM file, perhaps compressed, or a folder of documents"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (BuildError, OSError) as error:
        print(_worded(error, options), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        logging.disable()  # or asyncio reports the cell that was cut short, with a traceback
        kept = "No file is half written" if options.run is _on_data else "What had finished is kept"
        print(f"Interrupted. {kept}.", file=sys.stderr)
        return 130
    return 0


def _worded(error: Exception, options: argparse.Namespace) -> str:
    """The message, with the library's parameters named as this command's options."""
    text = str(error)
    for name in vars(options) if options.run is _on_data else ():
        text = re.sub(f"(the parameters? )?`{name}`", f"--{name.replace('_', '-')}", text)
    return text


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="thesis-svm", description="Train support vector machines, or build the book on them."
    )
    parser.add_argument("--version", action="version", version=version("thesis-svm"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")
    _add_train(commands.add_parser("train", help="tune a model on a file, score it and save it"))
    _add_predict(commands.add_parser("predict", help="write a saved model's predictions as CSV"))

    add = _add_command(commands, "book", _book, "execute the chapters and render the book")
    add("chapters", nargs="*", metavar="CHAPTER", help="such as 03-smo, smo or 3 (default: all)")
    add("--out", type=Path, default="_build", metavar="DIR", help="(default: _build)")
    pairs = {"nargs": 2, "action": "append", "default": [], "metavar": ("NAME", "VALUE")}
    effect = "`quick true` gives a short run; with any other, results go to a new DIR/runs/ folder"
    add("-p", "--parameter", **pairs, help=effect)

    add = _add_command(commands, "notebooks", _notebooks, "write the chapters as notebooks to run")
    add("folder", type=Path, metavar="DIR", help="no file is overwritten")

    add = _add_command(commands, "surfaces", _surfaces, "recompute the search surfaces and priors")
    add("--from", dest="source", type=Path, required=True, metavar="DIR", help="the ARFF files")
    stored = "(default: the stored surfaces, which the book reads)"
    add("--out", type=Path, default=DATA / "surfaces", metavar="DIR", help=stored)
    return parser


def _add_command(commands: Any, name: str, run: Any, help: str) -> Any:
    command = commands.add_parser(name, help=help)
    command.set_defaults(run=run)
    return command.add_argument


def _add_train(train: argparse.ArgumentParser) -> None:
    add = train.add_argument
    add("data", type=Path, metavar="DATA", help=_DATA + " with a subfolder for each class")
    add("--target", default="", metavar="COLUMN", help="what to predict (default: the last column)")
    add(
        "--model", type=Path, default="model.joblib", metavar="FILE", help="(default: model.joblib)"
    )
    add("--test", type=Path, metavar="DATA", help="score on this, not on a quarter of the rows")
    add("--task", choices=["auto", "classification", "regression"], default="auto")

    add = train.add_argument_group("the search").add_argument
    add("--max-time", type=float, metavar="SECONDS", help="end the search then; the fits follow")
    add("--kernel", choices=["auto", "rbf", "linear", "poly", "sigmoid"], default="auto")
    add("-C", type=float, help="fix C")
    add("--gamma", type=float, help="fix gamma, which applies to the scaled columns")
    add("--scoring", metavar="NAME", help="what to tune for, such as f1_macro")
    add("--balanced", action="store_true", help="weigh all classes alike, however rare")
    add("--seed", type=int, default=0, help="of the splits (default: 0)")

    add = _add_reading(train).add_argument
    listed: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMNS"}
    add("--ignore", **listed, help="columns to leave out, separated by commas")
    add("--numbers", **listed, help="columns of numbers; any other cell in them is a gap")
    add("--categories", **listed, help="columns of categories, such as postal codes")
    add("--texts", **listed, help="columns of free text")
    add("--unlabelled", default="", metavar="VALUES", help="targets that mark rows to leave out")
    add("--language", default="english", metavar="NAME", help="of the text (default: english)")


def _add_predict(predict: argparse.ArgumentParser) -> None:
    add = predict.add_argument
    add("model", type=Path, metavar="MODEL", help="a file that you trust: loading it can run code")
    add("data", type=Path, metavar="DATA", help=_DATA)
    add("--out", type=Path, metavar="FILE", help="(default: the standard output)")
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--target", default="", metavar="COLUMN", help="true values, if not named as in training")
    _add_reading(predict)


def _add_reading(command: argparse.ArgumentParser) -> Any:
    command.set_defaults(run=_on_data)
    command.add_argument("--overwrite", action="store_true", help="replace an existing file")
    group = command.add_argument_group("reading, where a file leaves it open")
    add = group.add_argument
    add("--encoding", default="utf-8-sig", metavar="NAME", help="such as cp1252 (default: UTF-8)")
    add("--sheet", default="", metavar="NAME", help="of a workbook that has several")
    add("--header", choices=["yes", "no"], default="", help="whether the first row holds names")
    add("--decimal", choices=[".", ","], default="", metavar="MARK", help="a point or a comma")
    add("--dates", choices=["day-first", "month-first"], default="")
    return group


def _on_data(options: argparse.Namespace) -> None:
    from thesis_svm import commands

    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the console lacks must stop no fit
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(_one_line(message), file=sys.stderr)
            getattr(commands, options.command)(options)
    except (ValueError, MemoryError) as error:
        raise BuildError(_one_line(error) or "There is not enough memory.") from error


def _one_line(message: object) -> str:
    return " ".join(str(message).splitlines())


def _book(options: argparse.Namespace) -> None:
    _require_book_extra()
    from thesis_svm.publish.build.driver import build

    print(f"Open {build(options.out, options.chapters, dict(options.parameter))}")


def _notebooks(options: argparse.Namespace) -> None:
    _require_book_extra()
    from thesis_svm.publish.build.driver import export_notebooks

    export_notebooks(options.folder)


def _surfaces(options: argparse.Namespace) -> None:
    from thesis_svm.search.study import write_surfaces

    try:
        write_surfaces(options.source, options.out)
    except ValueError as error:
        raise BuildError(error) from error


def _require_book_extra() -> None:
    if missing := [name for name in _BOOK_MODULES if not find_spec(name)]:
        raise BuildError(
            f"This command needs the `book` extra ({', '.join(missing)} not found). "
            'Install again with it: in a clone, `pip install ".[book]"`.'
        )
