"""The compiled short cut through the blocks of a large table.

It takes only plain rows, and gives exactly what the full rules would. At anything else it declines
the whole block, which those rules then read or refuse.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from eigencut._graph.interning import pack
from eigencut._runtime.jit import compiled
from eigencut._typing import Array, Floats, Ints
from eigencut.io.typed_names import Names

_TAB, _NEWLINE, _SPACE, _QUOTE, _HASH, _PERCENT, _BACKTICK = b'\t\n "#%`'
_PLUS, _MINUS, _ZERO, _LOWER_E, _UPPER_E = b"+-0eE"
_WIDE_SPACES = [space for space in map(chr, range(0x80, 0x3001)) if space.isspace()]
# The powers of ten that float64 holds exactly.
_POWERS = np.array([float(10**exponent) for exponent in range(23)])


class Block(NamedTuple):
    """The chosen columns in one block of text."""

    #: The names, row after row.
    names: Names
    numbers: Floats
    #: Each row's line, counted from 0 at the start of the block.
    lines: Sequence[int] | Ints
    n_lines: int


def scan(
    text: str, separator: str, width: int, names: Sequence[int], numbers: Sequence[int], decimal: str | None
) -> Block | None:
    """Read a block that ends with a line feed, or decline it. Without a decimal mark, none may occur."""
    if not text.isascii() and any(space in text for space in _WIDE_SPACES):
        return None
    data = np.frombuffer(text.encode(), np.uint8)
    n_lines = int(np.count_nonzero(data == _NEWLINE))
    most_rows = min(n_lines, len(data) // width + 1)
    bounds, lines = np.empty((most_rows, width, 2), np.uint32), np.empty(most_rows, np.int32)
    n_rows = _split(data, ord(separator), bounds, lines)
    if n_rows < 0:
        return None
    bounds = bounds[:n_rows]
    values = _read_numbers(data, bounds, numbers, decimal)
    typed = _read_names(data, bounds, names)
    if values is None or typed is None:
        return None
    return Block(typed, values, range(n_rows) if n_rows == n_lines else lines[:n_rows], n_lines)


def _read_names(data: Array, bounds: Array, columns: Sequence[int]) -> Names | None:
    integers = np.empty(len(bounds) * len(columns), np.int64)
    if not len(integers):
        return integers
    largest = _integers(data, bounds, np.array(columns, np.uint32), integers)
    if largest >= 0:
        return integers.astype(np.int32) if largest < 2**31 else integers
    starts, ends = (bounds[:, :, side].take(columns, axis=1).ravel() for side in (0, 1))
    return pack(data, starts, ends) if (starts < ends).all() else None


def _read_numbers(data: Array, bounds: Array, columns: Sequence[int], decimal: str | None) -> Floats | None:
    values = np.empty((len(bounds), len(columns)))
    if not values.size:
        return values
    chosen = np.array(columns, np.uint32)
    if not _decimals(data, bounds, chosen, ord(decimal or "\n"), values):
        return None
    rows, places = np.nonzero(np.isnan(values))
    if len(rows):
        text = data.tobytes().replace(b",", b".")
        values[rows, places] = [
            float(text[start:end]) for start, end in bounds[rows, chosen[places]].tolist()
        ]
    return values if np.isfinite(values).all() else None


@compiled
def _split(data: Array, separator: int, bounds: Array, lines: Ints) -> int:
    """Find where each cell starts and ends. Returns the number of rows, or -1 to decline."""
    one, width = uint64(1), bounds.shape[1]
    spaced = separator == _SPACE
    padding = _SPACE if separator == _TAB else _TAB
    stop = _TAB if spaced else separator
    at, row, line, column = uint64(0), 0, 0, 0
    while at < len(data):
        while data[at] == _SPACE or data[at] == padding:
            at += one
        if data[at] == _NEWLINE and (column == 0 or spaced):
            start = end = at
            column -= 1  # no cell here
        else:
            in_quotes = data[at] == _QUOTE
            at += uint64(in_quotes)
            start, first = at, data[at]
            if (column == 0 and first in (_PERCENT, _BACKTICK)) or (
                first == _HASH and (column == 0 or spaced)
            ):
                return -1
            closing, other = (_QUOTE, _QUOTE) if in_quotes else (separator, stop)
            while data[at] >= _SPACE and data[at] != closing and data[at] != other:
                at += one
            end = at
            if in_quotes:
                if data[at] != _QUOTE or first == _SPACE:
                    return -1
                at += one
            while end > start and data[end - one] == _SPACE:
                end -= one
            if column < width and row < len(lines):
                bounds[row, column, 0], bounds[row, column, 1] = start, end
            elif end > start or row == len(lines):
                return -1
        column += 1
        if data[at] == _NEWLINE:
            if column >= width:
                lines[row] = line
                row += 1
            elif column > 0:
                return -1
            line += 1
            column = 0
        elif data[at] != separator and data[at] != stop:
            return -1
        at += one
    return row


@compiled
def _integers(data: Array, bounds: Array, columns: Array, integers: Ints) -> int:
    """Convert plainly written integers. Returns the largest magnitude, or -1 if a cell is none."""
    largest = count = 0
    for row in range(len(bounds)):
        for column in columns:
            start, end = uint64(bounds[row, column, 0]), uint64(bounds[row, column, 1])
            negative = data[start] == _MINUS
            start += uint64(negative)
            if not start < end <= start + uint64(18):
                return -1
            if data[start] == _ZERO and (negative or end - start > 1):
                return -1
            value, at = 0, start
            while _ZERO <= data[at] <= _ZERO + 9:  # no cell is followed by a digit
                value = 10 * value + (data[at] - _ZERO)
                at += uint64(1)
            if at != end:
                return -1
            largest = max(largest, value)
            integers[count] = -value if negative else value
            count += 1
    return largest


@compiled
def _decimals(data: Array, bounds: Array, columns: Array, mark: int, values: Floats) -> bool:
    """Convert numbers, leaving NaN where exact rounding needs more work. False if a cell is none."""
    one = uint64(1)
    for row in range(len(bounds)):
        for place in range(len(columns)):
            at, end = uint64(bounds[row, columns[place], 0]), uint64(bounds[row, columns[place], 1])
            sign = -1.0 if data[at] == _MINUS else 1.0
            at += uint64(data[at] == _MINUS or data[at] == _PLUS)
            mantissa, digits, significant, point = uint64(0), 0, 0, -1
            while at < end:
                if _ZERO <= data[at] <= _ZERO + 9:
                    mantissa = uint64(10) * mantissa + uint64(data[at] - _ZERO)
                    digits += 1
                    significant += significant > 0 or data[at] != _ZERO
                elif data[at] == mark and point < 0:
                    point = digits
                else:
                    break
                at += one
            exponent = 0
            if at + one < end and (data[at] == _LOWER_E or data[at] == _UPPER_E):
                at += one
                direction = -1 if data[at] == _MINUS else 1
                at += uint64((data[at] == _MINUS or data[at] == _PLUS) and at + one < end)
                while at < end and _ZERO <= data[at] <= _ZERO + 9 and abs(exponent) < 1000:
                    exponent = 10 * exponent + direction * (int(data[at]) - _ZERO)
                    at += one
            if at != end or digits == 0:
                return False
            exponent -= digits - point if point >= 0 else 0
            values[row, place] = sign * _scaled(mantissa, exponent) if significant <= 19 else np.nan
    return True


@compiled
def _scaled(mantissa: Any, exponent: int) -> float:
    """The float64 nearest to mantissa * 10 ** exponent, or NaN where that is not certain."""
    if abs(exponent) >= len(_POWERS):
        return np.nan
    high, power = float(mantissa), _POWERS[abs(exponent)]
    if mantissa <= uint64(2**53):  # two exact operands, so one rounding
        return high * power if exponent > 0 else high / power
    if exponent > 0:
        return np.nan
    # Correct the quotient by its remainder, which Dekker's splitting into 26-bit halves makes exact.
    quotient = high / power
    q_high, p_high = 134217729.0 * quotient, 134217729.0 * power
    q_high, p_high = q_high - (q_high - quotient), p_high - (p_high - power)
    q_low, p_low, product = quotient - q_high, power - p_high, quotient * power
    error = ((q_high * p_high - product) + q_high * p_low + q_low * p_high) + q_low * p_low
    correction = (((high - product) - error) + float(np.int64(mantissa - uint64(high)))) / power
    slack = quotient * 1e-28
    rounded = quotient + (correction - slack)
    return rounded if rounded == quotient + (correction + slack) else np.nan
