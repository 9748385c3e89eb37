"""The apostrophe that keeps a name in a CSV file from being a spreadsheet formula."""

import re

# Apostrophes already there count as part of the name, so that two names never become one.
_FORMULA = re.compile("['\\s]*[-=+@\uff0d\uff1d\uff0b\uff20]")


def as_text(name: str) -> str:
    """A name as it is written to a table."""
    return "'" + name if _FORMULA.match(name) else name


def as_typed(cell: str) -> str:
    """Undo `as_text`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
