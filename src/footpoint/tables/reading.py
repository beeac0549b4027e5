"""What a user can say about a file that the file does not say for itself."""

import codecs
from dataclasses import dataclass

from footpoint.errors import InputError

SPACES = " "
"""The separator of text that is aligned with runs of spaces and tabs."""

_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "space": SPACES, "\\s+": SPACES}


@dataclass(frozen=True)
class Reading:
    """How to read a table. Whatever is left as None is worked out from the file."""

    sep: str | None = None
    """One character, "tab" or "space"."""
    skip: int = 0
    """Lines to pass over before looking for the header."""
    footer: int = 0
    """Rows at the end that are not data."""
    encoding: str | None = None
    """None is UTF-8, or what a byte-order mark says."""
    na: tuple[str, ...] = ()
    """More ways to write a missing value."""
    decimal: str | None = None
    """The decimal mark, "." or ","."""
    dates: str | None = None
    """"dmy", "mdy" or "ymd", for dates such as 01/02/2024."""
    sheet: str | None = None
    """The name of a workbook's sheet. None is the first that has the columns asked for."""
    totals: str | None = None
    """What becomes of rows that look like totals of others: "keep" or "drop". None lets the numbers decide."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "na", (self.na,) if isinstance(self.na, str) else tuple(map(str, self.na)))
        if self.sep is not None:
            object.__setattr__(self, "sep", _SEPARATOR_NAMES.get(self.sep, self.sep))
            if len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n':
                raise InputError(f'--sep is {self.sep!r}: give one character, "tab" or "space"')
        if self.skip < 0 or self.footer < 0:
            raise InputError("--skip and --footer count rows, so they cannot be negative")
        if self.decimal not in (None, ".", ","):
            raise InputError(f'--decimal is {self.decimal!r}: give "." or ","')
        if self.dates not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f'--dates is {self.dates!r}: give "dmy", "mdy" or "ymd"')
        if self.totals not in (None, "keep", "drop"):
            raise InputError(f'--totals is {self.totals!r}: give "keep" or "drop"')
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError, ValueError:
                raise InputError(
                    f"--encoding {self.encoding!r} is unknown: try cp1252, latin-1, gbk, shift_jis or utf-16"
                ) from None
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)
