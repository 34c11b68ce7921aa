"""Split documents into words and number them, making one Python string per distinct word."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, compress, count, repeat
from typing import NamedTuple

import numpy as np

from thesis_svm.runtime.compiling import compiled, inner


class Corpus(NamedTuple):
    """Documents as runs of integers: document ``i`` is ``tokens[offsets[i]:offsets[i + 1]]``."""

    names: list[str]
    tokens: np.ndarray  # (n_tokens,) indices into names; -1 holds the place of an unknown word
    offsets: np.ndarray  # (n_documents + 1,)
    words: Sequence[str] = ()  # a readable form of each name

    @property
    def n_documents(self) -> int:
        return len(self.offsets) - 1

    def keep(self, kept: np.ndarray) -> "Corpus":
        """Drop the tokens where ``kept`` is false, closing the gaps."""
        positions = np.flatnonzero(kept)
        offsets = np.searchsorted(positions, self.offsets)
        return self._replace(tokens=self.tokens[positions], offsets=offsets)

    def ngrams(self, shortest: int, longest: int) -> "Corpus":
        """Return each document's runs of consecutive tokens, named with spaces between."""
        if longest == 1:
            return self
        documents = np.repeat(np.arange(self.n_documents), np.diff(self.offsets))
        starts, grams = np.arange(len(self.tokens)), self.tokens
        names = self.names
        all_names: list[str] = []
        owners, tokens = [], []
        for length in range(1, longest + 1):
            if length > 1:  # lengthen each run that has room by the token after it
                fits = starts + length <= self.offsets[documents[starts] + 1]
                starts = starts[fits]
                keys = (
                    grams[fits].astype(np.int64) * len(self.names)
                    + self.tokens[starts + length - 1]
                )
                keys, grams = np.unique(keys, return_inverse=True)
                heads, tails = (part.tolist() for part in np.divmod(keys, len(self.names)))
                names = [f"{names[h]} {self.names[t]}" for h, t in zip(heads, tails, strict=True)]
            if length >= shortest:
                owners.append(documents[starts])
                tokens.append(grams + len(all_names))
                all_names += names
        owner = np.concatenate(owners)
        order = np.argsort(owner, kind="stable")
        offsets = np.searchsorted(owner[order], np.arange(len(self.offsets)))
        return Corpus(all_names, np.concatenate(tokens)[order], offsets)

    def rewrite(self, replacements: dict[int, list[str]]) -> "Corpus":
        """Replace the names of these rising numbers by none, one or several. The others stay."""
        changed = np.fromiter(replacements, int)
        stays, lengths = np.ones(len(self.names), bool), np.ones(len(self.names), int)
        stays[changed], lengths[changed] = False, list(map(len, replacements.values()))
        index = dict(zip(compress(self.names, stays.tolist()), count()))
        numbers = np.repeat(stays.cumsum(dtype=np.int32) - 1, lengths)
        pieces = chain.from_iterable(replacements.values())
        numbers[np.repeat(~stays, lengths)] = [index.setdefault(p, len(index)) for p in pieces]
        starts = np.append(0, lengths.cumsum())
        return Corpus(list(index), *_substitute(self.tokens, self.offsets, starts, numbers))

    def words_for(self, terms: Iterable[str]) -> dict[str, str]:
        """Return the readable form of each name that these terms use."""
        used = set(" ".join(terms).split())
        return {
            name: word for name, word in zip(self.names, self.words, strict=True) if name in used
        }

    def renumber(self, index: Mapping[str, int]) -> "Corpus":
        """Number the tokens by ``index``, with -1 for names that it lacks."""
        numbers = np.fromiter(map(index.get, self.names, repeat(-1)), np.int32)
        return Corpus([], numbers[self.tokens], self.offsets)


def places(items: list[str], names: list[str]) -> np.ndarray:
    """Return where each item stands in ``names``, or -1."""
    index = dict(zip(names, range(len(names)), strict=True))
    return np.fromiter(map(index.get, items, repeat(-1)), np.int32, len(items))


def check_documents(documents: Iterable[str]) -> list[str]:
    """Return the documents as a list, or raise an error that says what is wrong with them."""
    if isinstance(documents, str | bytes):
        raise ValueError("Expected a list of documents, got a single string. Pass [text].")
    if isinstance(documents, Mapping) or getattr(documents, "ndim", 1) != 1:
        raise ValueError(
            f"Expected a list of documents, got a table ({type(documents).__name__}). "
            "Pass the one column that holds the text."
        )
    documents = list(documents)
    for position, document in enumerate(documents):
        if not isinstance(document, str):
            raise ValueError(
                f"Document {position} is {document!r:.40} ({type(document).__name__}), not a "
                "string. Decode bytes, and replace missing values with ''."
            )
    return documents


def split_runs(documents: list[str], is_in_word: Callable[[str], bool]) -> Corpus:
    """Find each document's unbroken runs of the characters that pass ``is_in_word``."""
    text = " ".join([*documents, ""])
    if text.isascii():
        characters, in_use = np.frombuffer(text.encode(), dtype=np.uint8), np.arange(128)
    else:
        characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
        in_use = np.flatnonzero(np.bincount(characters))
    is_letter = np.zeros(in_use[-1] + 1, dtype=np.bool_)
    is_letter[in_use] = [is_in_word(chr(code)) for code in in_use.tolist()]
    bounds = np.cumsum([0] + [len(document) + 1 for document in documents])
    tokens = np.empty(len(text) // 2, dtype=np.int32)  # pages never written cost no memory
    offsets = np.zeros_like(bounds)
    # A small table stays in the processor's cache, and is nearly always large enough.
    n_slots = 2 ** (len(text) // 32 + 1).bit_length()
    while (spans := _number_runs(characters, is_letter, bounds, n_slots, tokens, offsets)) is None:
        n_slots *= 4
    # One string of all the distinct runs splits sooner than each can be sliced from the text.
    lengths = spans[:, 1] - spans[:, 0] + 1
    ends = lengths.cumsum()
    letters = characters[np.arange(lengths.sum()) + np.repeat(spans[:, 1] + 1 - ends, lengths)]
    letters[ends - 1] = ord(" ")
    names = letters.astype("<u4").tobytes().decode("utf-32-le").split(" ")[:-1]
    return Corpus(names, tokens[: offsets[-1]], offsets)


@compiled
def _substitute(
    tokens: np.ndarray, offsets: np.ndarray, starts: np.ndarray, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Put ``numbers[starts[t]:starts[t + 1]]`` for each token ``t``; return tokens and offsets."""
    n_new = 0
    for token in tokens:
        n_new += starts[token + 1] - starts[token]
    new_tokens = np.empty(n_new, dtype=np.int32)
    new_offsets = np.zeros(len(offsets), dtype=np.int64)
    n_new = 0
    for document in range(len(offsets) - 1):
        for token in tokens[offsets[document] : offsets[document + 1]]:
            for piece in range(starts[token], starts[token + 1]):
                new_tokens[n_new] = numbers[piece]
                n_new += 1
        new_offsets[document + 1] = n_new
    return new_tokens, new_offsets


@compiled
def _number_runs(
    characters: np.ndarray,
    is_letter: np.ndarray,
    bounds: np.ndarray,
    n_slots: int,
    tokens: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray | None:
    """Fill ``tokens`` and ``offsets``, giving equal runs of letters equal numbers.

    Return where each distinct run first starts and ends, or None if they crowd the hash table.
    Each document ends in a space.
    """
    slots = np.full(n_slots, -1, dtype=np.int32)
    spans = np.empty((n_slots // 2, 2), dtype=np.int64)
    n_tokens = n_distinct = start = code = 0
    for document in range(len(bounds) - 1):
        for end in range(bounds[document], bounds[document + 1]):
            character = characters[np.uint64(end)]  # unsigned: no test for a negative index
            if is_letter[character]:
                code = (code ^ character) * 0x2545F4914F6CDD1D  # a large odd number mixes bits
                continue
            if end > start:
                slot = (code >> 32) & (n_slots - 1)
                while slots[slot] >= 0 and not _is_same(characters, start, end, spans, slots[slot]):
                    slot = (slot + 1) & (n_slots - 1)
                if slots[slot] < 0:
                    if n_distinct == len(spans):
                        return None
                    slots[slot] = n_distinct
                    spans[n_distinct, 0], spans[n_distinct, 1] = start, end
                    n_distinct += 1
                tokens[n_tokens] = slots[slot]
                n_tokens += 1
            start, code = end + 1, 0
        offsets[document + 1] = n_tokens
    return spans[:n_distinct]


@inner
def _is_same(characters: np.ndarray, start: int, end: int, spans: np.ndarray, run: int) -> bool:
    other = spans[run, 0]
    is_same = spans[run, 1] - other == end - start
    for i in range((end - start) * is_same):
        is_same &= characters[np.uint64(start + i)] == characters[np.uint64(other + i)]
    return is_same
