"""Finding columns by name or glob, whatever their letter case and stray spaces."""

import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property

from footpoint.errors import InputError


def tidy(name: str) -> str:
    """A name without stray spaces, its accents composed."""
    return " ".join((name if name.isascii() else unicodedata.normalize("NFC", name).replace("\ufeff", "")).split())


def fold(name: str) -> str:
    """What is left of a name when spelling that people do not notice is taken away."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, quoted, and cut short if there are many."""
    names = list(names)
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


class Names:
    """The column names of one table, in order. A column with no name has the name ""."""

    def __init__(self, names: Iterable[str], owner: str = "the table") -> None:
        self.all, self.owner = [tidy(name) for name in names], owner

    def __len__(self) -> int:
        return len(self.all)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.all):
            if name:
                places.setdefault(name.lower() if name.isascii() else fold(name), []).append(place)
        return places

    def named(self, name: str) -> list[int]:
        """The places of the columns called `name`. The exact spelling comes before any other."""
        near = self._places.get(fold(name), [])
        if len(near) < 2:
            return near
        return [place for place in near if self.all[place] == tidy(name)] or near

    def matching(self, pattern: str) -> list[int]:
        """The places that a name or a glob stands for. A name such as "mass [g]" is not taken for a glob."""
        if (places := self.named(pattern)) or not set(pattern) & set("*?["):
            return places
        exact = [place for place, name in enumerate(self.all) if name and fnmatchcase(name, pattern)]
        glob = fold(pattern)
        return exact or sorted(p for name, ps in self._places.items() if fnmatchcase(name, glob) for p in ps)

    def place(self, name: str) -> int:
        """The place of the one column called `name`."""
        places = self.named(name)
        if not places:
            raise self._unknown(name)
        if len(places) > 1:
            numbers = " and ".join(str(place + 1) for place in places)
            raise InputError(f"columns {numbers} of {self.owner} are all called {name!r}: rename all but one")
        return places[0]

    def select(self, patterns: Iterable[str]) -> list[str]:
        """The names that the patterns stand for, each once. Every pattern must match."""
        chosen: dict[str, None] = {}
        for pattern in patterns:
            if not (places := self.matching(pattern)):
                raise self._unknown(pattern)
            chosen.update((self.all[self.place(self.all[place])], None) for place in places)
        return list(chosen)

    def require(self, names: Sequence[str]) -> None:
        """Name all of `names` that are absent, not just the first."""
        if len(absent := [name for name in names if not self.named(name)]) > 1:
            raise InputError(f"{self.owner} lacks the columns {listing(absent)}; {self._offer()}")

    def _unknown(self, name: str) -> InputError:
        close = get_close_matches(fold(name), self._places, n=1)
        guess = f" (did you mean {self.all[self._places[close[0]][0]]!r}?)" if close else ""
        return InputError(f"{self.owner} has no column {name!r}{guess}; {self._offer()}")

    def _offer(self) -> str:
        return f"its columns are {listing(filter(None, self.all), 20)}"
