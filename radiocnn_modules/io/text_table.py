"""CSV and ECSV tables, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np

from radiocnn_modules.errors import InputError
from radiocnn_modules.io.named_units import find_quantity, plain_name

MAX_BYTES = 200_000_000
MAX_TITLE_LINES = 200
EMPTY = frozenset({"", "nan", "na", "n/a", "null", "none", "--"})
UNIX_EPOCH_MJD = 40587
YEAR_LAST = re.compile(r"(\d\d?)[-/. ](\d\d?|[A-Za-z]{3})[-/. ](\d{4})")


@dataclass(frozen=True)
class TextTable:
    """A table's cells as text, under plain names that end in the unit, and each row's line in the file."""

    path: Path
    columns: dict[str, tuple[str, ...]]
    lines: list[int]

    @classmethod
    def read(cls, path: str | Path, *keys: str) -> TextTable:
        """Read the table whose header has a column named after one of `keys`."""
        path = Path(path)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a table. Split it.")
        try:
            text = path.read_text(encoding="utf-8-sig")
            names, rows = _ecsv_rows(text) if text.startswith("# %ECSV") else _csv_rows(text, keys)
        except UnicodeError as error:
            raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}: {error}") from error
        if not rows:
            raise InputError(f"{path} has a header but no rows.")
        for name in filter(None, names):
            if names.count(name) > 1:
                raise InputError(f"{path} has two columns named {name}. Keep one.")
        return cls(path, dict(zip(names, zip(*rows.values(), strict=True), strict=True)), list(rows))

    def quantity(self, stem: str, units: dict[str, float], required: bool = True) -> np.ndarray:
        """A column in NuRadioReco's units. Unless it is `required`, NaN stands for empty or absent cells."""
        found = find_quantity(self.columns, stem, units, self.path)
        if found is not None:
            return self.numbers(found[0], required) * found[1]
        if required:
            raise self.lacks(f"{stem}_{next(iter(units))}")
        return np.full(len(self.lines), np.nan)

    def numbers(self, name: str, required: bool = True) -> np.ndarray:
        cells = self.columns[name]
        # 1,234 could be a thousand or one: a comma is a decimal mark only where some cell proves it.
        decimal_comma = not any("." in cell for cell in cells) and any(
            "," in cell and not re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+", cell) for cell in cells
        )

        def number(cell: str) -> float:
            if not required and cell.lower() in EMPTY:
                return np.nan
            value = float(cell.replace(",", ".") if decimal_comma else cell)
            if not abs(value) < 1e100:
                raise ValueError
            return value

        return np.array(self._parsed(name, number, "a number such as 1234.5, without unit or grouping"))

    def integers(self, name: str) -> np.ndarray:
        def integer(cell: str) -> int:
            # Not 1.000 or 1.2E+11, which are a grouped thousand and a spreadsheet's rounded id.
            if not re.fullmatch(r"[-+]?\d{1,18}(\.00?)?", cell):
                raise ValueError
            return int(cell.partition(".")[0])

        if name not in self.columns:
            raise self.lacks(name)
        return np.array(self._parsed(name, integer, "a whole number written in digits only"), np.int64)

    def times(self, stem: str) -> np.ndarray | None:
        """Unix seconds from the column `stem` (ISO 8601), `stem`_unix or `stem`_mjd; None without any."""
        if f"{stem}_unix" in self.columns:
            return self.numbers(f"{stem}_unix")
        if f"{stem}_mjd" in self.columns:
            return (self.numbers(f"{stem}_mjd") - UNIX_EPOCH_MJD) * 86400
        name = next((name for name in (stem, f"{stem}_utc") if name in self.columns), None)
        if name is None:
            return None
        form = (
            f"a time such as 2022-01-31 23:59:59.5 (for numbers, name the column {stem}_unix or {stem}_mjd)"
        )
        # 01/02/2022 could be either month: the order is known only where some cell proves it.
        dates = [date for cell in self.columns[name] if (date := YEAR_LAST.match(cell))]
        orders = {
            order
            for first, second, _ in map(re.Match.groups, dates)
            for order, proven in (
                ("%d %b %Y", second.isalpha()),
                ("%d %m %Y", second.isdigit() and int(first) > 12),
                ("%m %d %Y", second.isdigit() and int(second) > 12),
            )
            if proven
        }
        return np.array(self._parsed(name, partial(_unix_time, orders=orders), form))

    def require(self, valid: np.ndarray, problem: str) -> None:
        """Raise, naming the first row that is not `valid`."""
        if not valid.all():
            raise InputError(f"{self.path}, line {self.lines[int(valid.argmin())]}: {problem}")

    def lacks(self, name: str) -> InputError:
        return InputError(f"{self.path} needs a column {name}. It has: {', '.join(self.columns)}.")

    def _parsed(self, name: str, parse: Callable[[str], float], form: str) -> list[float]:
        values = []
        for line, cell in zip(self.lines, self.columns[name], strict=True):
            try:
                values.append(parse(cell))
            except ValueError, OverflowError:
                raise InputError(
                    f"{self.path}, line {line}: {name} is '{cell[:40]}', but must be {form}."
                ) from None
        return values


def _unix_time(cell: str, orders: set[str]) -> float:
    if len(orders) == 1 and (date := YEAR_LAST.match(cell)):
        day = datetime.strptime(" ".join(date.groups()), *orders)
        cell = f"{day:%Y-%m-%d}{cell[date.end() :]}"
    # With the year first, the order of month and day is not in doubt.
    match = re.fullmatch(r"(\d{4})[-/.](\d\d)[-/.](\d\d)(\D.*?)?( ?UTC)?", cell)
    if match is None:
        raise ValueError
    time = datetime.fromisoformat(f"{match[1]}-{match[2]}-{match[3]}{match[4] or ''}")
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _csv_rows(text: str, keys: tuple[str, ...]) -> tuple[list[str], dict[int, list[str]]]:
    lines = text.replace("\N{MINUS SIGN}", "-").split("\n")
    start, delimiter, names = _find_header(lines, keys)
    body = lines[start + 1 :] if delimiter != " " else [line.strip() for line in lines[start + 1 :]]
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = {}
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        # A spreadsheet's #DIV/0! or #N/A is a bad value, not a comment.
        if not any(cells) or re.match(r"#(?![A-Z/0]+[!?]$|N/A$)", cells[0]):
            continue
        line = start + 1 + reader.line_num
        if len(cells) < len(names) or any(cells[len(names) :]):
            if [plain_name(cell) for cell in cells] == names:
                continue
            raise ValueError(f"line {line} has {len(cells)} cells, but the header has {len(names)}.")
        rows[line] = cells[: len(names)]
    return names, rows


def _find_header(lines: list[str], keys: tuple[str, ...]) -> tuple[int, str, list[str]]:
    """The last line above the data that names a key column: titles and comments may name one too."""
    found = None
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        delimiter = max(",;\t|", key=line.count) if re.search(r"[,;\t|]", line) else " "
        cells = next(csv.reader([line.lstrip("# ").rstrip()], delimiter=delimiter, skipinitialspace=True))
        names = [plain_name(cell) for cell in cells]
        while names and not names[-1]:
            names.pop()
        if len(names) > 1 and any(re.fullmatch(rf"{key}(_\w+)?", name) for name in names for key in keys):
            if found is None or not line.startswith("#") or lines[found[0]].startswith("#"):
                found = index, delimiter, names
        elif found and not line.startswith("#") and sum(name[:1].isdigit() for name in names) > 1:
            break
    if found is None:
        raise ValueError(f"found no header line with a column {' or '.join(keys)}. Add one.")
    return found


def _ecsv_rows(text: str) -> tuple[list[str], dict[int, list[str]]]:
    from astropy.table import Table
    from astropy.time import Time

    lines = text.splitlines()
    try:
        table = Table.read(lines, format="ascii.ecsv")
    except Exception as error:  # a damaged YAML header fails in many ways
        raise ValueError(f"not valid ECSV ({error}).") from error
    names, columns = [], []
    for name, column in table.columns.items():
        if isinstance(column, Time):
            names.append(plain_name(f"{name} unix"))
            column = column.unix
        else:
            name, unit = plain_name(name), plain_name(str(getattr(column, "unit", None) or ""))
            names.append(name if name.endswith((unit, "_unix", "_mjd")) else f"{name}_{unit}")
        columns.append([str(cell).strip() for cell in getattr(column, "value", column)])
    first = len(lines) - len(table) + 1
    return names, {first + index: list(row) for index, row in enumerate(zip(*columns, strict=True))}
