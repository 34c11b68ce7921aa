"""Text collections: Reuters-21578, 20 Newsgroups, and a stop list."""

import io
import lzma
import tarfile
from collections.abc import Iterable
from functools import cache

import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils import Bunch

from thesis_svm.datasets.options import choose_categories, parts_of
from thesis_svm.resources import DATA

_NEWSGROUPS_HEADER_LINES = 4


def load_reuters(
    *,
    subset: str = "train",
    categories: Iterable[str] | None = None,
    require_body: bool = True,
    return_X_y: bool = False,
) -> Bunch | tuple[list[str], np.ndarray]:
    """Load the Reuters-21578 newswire stories (ApteMod split, 90 categories, multi-label).

    Parameters
    ----------
    subset : {"train", "test", "all"}, default="train"
        The part of the split; "all" is the training stories followed by the test stories.
    categories : list of str, default=None
        Keep the stories that have at least one of these categories. The columns of ``target``
        follow this order. None keeps all 90, in alphabetical order.
    require_body : bool, default=True
        Drop the stories that are only a headline, which gives the counts of Kinto's Table 6.4.
    return_X_y : bool, default=False
        Return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data``, a list of n texts; ``target``, a 0/1 array of shape (n, n_categories);
        ``target_names``; and ``filenames``, such as "training/1".

    Examples
    --------
    >>> from thesis_svm.datasets import load_reuters
    >>> load_reuters(categories=["earn", "acq"]).target.sum(axis=0)
    array([2709, 1488])
    """
    prefixes = tuple(parts_of(subset))
    files = _reuters_files()
    labels = {name: set(rest) for name, *rest in map(str.split, files["cats.txt"].splitlines())}
    names = choose_categories(categories, sorted(set().union(*labels.values())))
    filenames = [
        name
        for name in sorted(labels, key=lambda name: ("test" in name, int(name.split("/")[1])))
        if name.startswith(prefixes)
        and not labels[name].isdisjoint(names)
        and (not require_body or _has_body(files[name]))
    ]
    data = [files[name] for name in filenames]
    binarizer = MultiLabelBinarizer(classes=names)
    target = binarizer.fit_transform(labels[name].intersection(names) for name in filenames)
    if return_X_y:
        return data, target
    return Bunch(data=data, target=target, target_names=names, filenames=filenames)


def load_newsgroups(
    *, subset: str = "train", categories: Iterable[str] | None = None, return_X_y: bool = False
) -> Bunch | tuple[list[str], np.ndarray]:
    """Load the 20 Newsgroups posts (split by date; subject and body, in lower-case letters).

    Parameters
    ----------
    subset : {"train", "test", "all"}, default="train"
        The part of the split; "all" is the training posts followed by the test posts.
    categories : list of str, default=None
        The groups to keep; None keeps all 20. As in scikit-learn, they are numbered in
        alphabetical order.
    return_X_y : bool, default=False
        Return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data``, a list of n texts, group after group; ``target`` of shape (n,), which indexes
        ``target_names``.

    Examples
    --------
    >>> from thesis_svm.datasets import load_newsgroups
    >>> posts = load_newsgroups(categories=["sci.space", "alt.atheism"])
    >>> len(posts.data), posts.target_names
    (1073, ['alt.atheism', 'sci.space'])
    """
    posts = [post for part in parts_of(subset) for post in _newsgroup_posts(part)]
    names = sorted(choose_categories(categories, sorted({group for group, _ in posts})))
    number_of = {name: number for number, name in enumerate(names)}
    data = [text for group, text in posts if group in number_of]
    target = np.array([number_of[group] for group, _ in posts if group in number_of])
    return (data, target) if return_X_y else Bunch(data=data, target=target, target_names=names)


@cache
def load_stop_words() -> frozenset[str]:
    """Load the English stop list that comes with the Reuters stories.

    Examples
    --------
    >>> from thesis_svm.datasets import load_stop_words
    >>> "the" in load_stop_words()
    True
    """
    # The list is near the start of the archive, so stop there and leave the stories packed.
    with tarfile.open(DATA / "reuters-aptemod.tar.xz") as archive:
        member = next(member for member in archive if member.name == "reuters/stopwords")
        return frozenset(_read_member(archive, member).split())


@cache
def _reuters_files() -> dict[str, str]:
    """Return the text of each file in the archive, by its name inside ``reuters/``."""
    unpacked = lzma.decompress((DATA / "reuters-aptemod.tar.xz").read_bytes())
    with tarfile.open(fileobj=io.BytesIO(unpacked)) as archive:
        return {
            member.name.removeprefix("reuters/"): _read_member(archive, member)
            for member in archive
            if member.isfile()
        }


def _read_member(archive: tarfile.TarFile, member: tarfile.TarInfo) -> str:
    stream = archive.extractfile(member)
    assert stream is not None
    return stream.read().decode("latin-1")


def _has_body(text: str) -> bool:
    """In this copy of the collection, a story without a body is its headline twice."""
    words = text.split()
    half = len(words) // 2
    return words[:half] != words[half:]


@cache
def _newsgroup_posts(part: str) -> list[list[str]]:
    """Return [group, text] for each post of one part of the split."""
    text = lzma.decompress((DATA / f"20newsgroups-{part}.tab.xz").read_bytes()).decode()
    return [line.split("\t") for line in text.splitlines()[_NEWSGROUPS_HEADER_LINES:]]
