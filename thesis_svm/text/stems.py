"""Read documents as runs of stems: find the words, remove stop words and stem the others."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache, partial
from unicodedata import category, normalize

import numpy as np

from thesis_svm.text import spelling
from thesis_svm.text.porter import LONGEST_STEMMED_WORD, porter_stems
from thesis_svm.text.words import Corpus, check_documents, places, split_runs


class Reader:
    """The rules by which one fitted vectorizer turns text into stems."""

    def __init__(
        self,
        language: str,
        stop_list: Collection[str],
        stem: bool,
        keep_digits: bool = False,
        fold_accents: bool = False,
    ) -> None:
        _stemmer(language)  # refuses an unknown language
        self.language = language
        self.stem = stem
        self.keep_digits = keep_digits
        self.fold_accents = fold_accents
        self._learn_stop_list(sorted(stop_list))

    def read(self, documents: Iterable[str]) -> Corpus:
        """Turn documents into runs of stems, which are numbered in alphabetical order."""
        words = self._split_words(check_documents(documents))
        stems = _stemmer(self.language)(words.names) if self.stem else words.names
        names = sorted(filter(None, dict.fromkeys(stems)))
        numbers = places(stems, names)
        uses = np.bincount(words.tokens, minlength=len(stems))
        best = np.zeros(len(names) + 1, int)  # for each stem: the most used word, then the first
        np.minimum.at(best, numbers, np.arange(len(stems)) - uses * len(stems))
        readable = list(map(words.names.__getitem__, (best[:-1] % len(stems)).tolist()))
        corpus = Corpus(names, numbers[words.tokens], words.offsets, readable)
        return corpus.keep(corpus.tokens >= 0) if -1 in numbers else corpus  # a word without a stem

    def _learn_stop_list(self, entries: list[str]) -> None:
        """Let each entry remove itself alone: "won't" spares "won", and "e-mail" spares "mail"."""
        entries = [spelling.plain_text(entry, self.fold_accents).strip() for entry in entries]
        runs = self._split_runs(entries)
        lengths = np.diff(runs.offsets)
        alone = [runs.names[run] for run in runs.tokens[runs.offsets[:-1][lengths == 1]]]
        self.stop_words = {spelling.usual_spelling(run, self.fold_accents) for run in alone}
        phrases = sorted((entries[i] for i in np.flatnonzero(lengths > 1)), key=len, reverse=True)
        self.stop_phrases = "|".join(r"\s+".join(map(re.escape, text.split())) for text in phrases)

    def _split_runs(self, texts: list[str]) -> Corpus:
        return split_runs(texts, partial(spelling.is_in_word, keep_digits=self.keep_digits))

    def _split_words(self, documents: list[str]) -> Corpus:
        texts = [spelling.plain_text(document, self.fold_accents) for document in documents]
        if self.stop_phrases:
            texts = [re.sub(rf"(?<!\w)(?:{self.stop_phrases})(?!\w)", " ", text) for text in texts]
        runs = self._split_runs(texts)
        listed = self.stop_words | {"cannot"}
        replacements = {  # nearly all runs are plain words, with nothing to respell
            number: self._words_of(run)
            for number, run in enumerate(runs.names)
            if run in listed or len(run) < 2 or not (run.isascii() and run.isalnum())
        }
        return runs.rewrite(replacements)

    def _words_of(self, run: str) -> list[str]:
        """Return the words to keep of a run of letters."""
        run = spelling.usual_spelling(run, self.fold_accents)
        words = [] if run in self.stop_words else spelling.written_out(run)
        return [w for w in words if spelling.is_word(w) and w not in self.stop_words]


class LetterRunReader(Reader):
    """The rules of models saved by release 0.1.0: a word is any run of two or more letters."""

    def _learn_stop_list(self, entries: list[str]) -> None:
        self.stop_words = set(self._split_runs(entries).names)

    def _split_runs(self, texts: list[str]) -> Corpus:
        texts = [normalize("NFC", text.lower()) for text in texts]
        return split_runs(texts, lambda character: category(character)[0] in "LM")

    def _split_words(self, documents: list[str]) -> Corpus:
        runs = self._split_runs(documents)
        return runs.rewrite(
            {k: [] for k, w in enumerate(runs.names) if len(w) < 2 or w in self.stop_words}
        )


@cache
def _stemmer(language: str) -> Callable[[list[str]], list[str]]:
    if language == "english":
        return porter_stems
    from nltk.stem import SnowballStemmer  # NLTK is slow to import

    languages = [name for name in SnowballStemmer.languages if name != "porter"]
    if language not in languages:
        raise ValueError(f"language must be one of {', '.join(languages)}; got {language!r}.")
    stem = lru_cache(maxsize=2**18)(SnowballStemmer(language).stem)  # folds repeat the same words
    return lambda words: [stem(w) if len(w) <= LONGEST_STEMMED_WORD else w for w in words]
