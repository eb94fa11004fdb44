"""spaCy's rules for a language, applied to one stretch of text without making a Doc."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any

from spacy import util
from spacy.attrs import ORTH

_NEVER = re.compile("(?!)")


class StockRules:
    def __init__(self, lang: str) -> None:
        defaults: Any = util.get_lang_class(lang).Defaults
        self._prefix = _compiled(util.compile_prefix_regex, defaults.prefixes).search
        self._suffix = _compiled(util.compile_suffix_regex, defaults.suffixes).search
        self._infixes = _compiled(util.compile_infix_regex, defaults.infixes).finditer
        self._token = defaults.token_match or _NEVER.match
        self._url = defaults.url_match or _NEVER.match
        self.cases: dict[str, list[str]] = {
            case: [token.get(ORTH) or token["ORTH"] for token in tokens]
            for case, tokens in (defaults.tokenizer_exceptions or {}).items()
        }
        self._longest = max(map(len, self.cases), default=0)
        self._pieces: dict[str, list[str]] = {}

    def split(self, chunk: str, is_whole: Callable[[str], bool], second_pass: bool) -> list[str]:
        """The second pass mends special cases that the first could not peel down to."""
        tokens = self._peeled(chunk, is_whole, self.cases)
        return self._with_cases(tokens) if second_pass and len(tokens) > 1 else tokens

    def _with_cases(self, tokens: list[str]) -> list[str]:
        found = []
        for start in range(len(tokens)):
            text = ""
            for end, token in enumerate(tokens[start:], start + 1):
                if len(text := text + token) > self._longest:
                    break
                if text in self.cases and tokens[start:end] == self._without_cases(text):
                    found.append((start - end, start, end, self.cases[text]))
        # As in spaCy, the longest wins, and then the first; and a loser still blocks shorter ones.
        seen: set[int] = set()
        winners = []
        for _, start, end, case in sorted(found):
            if seen.isdisjoint((start, end - 1)):
                winners.append((start, end, case))
            seen.update(range(start, end))
        for start, end, case in sorted(winners, reverse=True):
            tokens = [*tokens[:start], *case, *tokens[end:]]
        return tokens

    def _without_cases(self, case: str) -> list[str]:
        """How the first pass would leave it. spaCy looks only for those with an affix."""
        if case not in self._pieces:
            has_affix = self._prefix(case) or self._suffix(case) or any(self._infixes(case))
            self._pieces[case] = self._peeled(case, lambda _: False, {}) if has_affix else []
        return self._pieces[case]

    def _peeled(
        self, chunk: str, is_whole: Callable[[str], bool], cases: dict[str, list[str]]
    ) -> list[str]:
        """Peel marks off both ends, until a special case is left, and then cut at infixes."""
        before: list[str] = []
        after: list[str] = []
        while chunk and not (chunk in cases or self._token(chunk) or is_whole(chunk)):
            start = prefix.end() if (prefix := self._prefix(chunk)) else 0
            end = len(chunk) - (len(suffix[0]) if (suffix := self._suffix(chunk[start:])) else 0)
            if (start, end) == (0, len(chunk)):
                middle = list(self._at_infixes(chunk))
                break
            if start and (chunk[start:] in cases or is_whole(chunk[start:])):
                end = len(chunk)
            elif end < len(chunk) and chunk[:end] in cases:
                start = 0
            before.append(chunk[:start])
            after.append(chunk[end:])
            chunk = chunk[start:end]
        else:
            middle = cases.get(chunk, [chunk])
        return list(filter(None, [*before, *middle, *reversed(after)]))

    def _at_infixes(self, word: str) -> Iterator[str]:
        infixes = () if self._url(word) else self._infixes(word)
        edges = {edge for infix in infixes if infix.start() for edge in infix.span()}
        return (word[start:end] for start, end in pairwise(sorted({0, len(word), *edges})))


stock_rules = cache(StockRules)


def _compiled(compile: Callable[[Any], re.Pattern[str]], entries: Any) -> re.Pattern[str]:
    return compile(entries) if entries else _NEVER
