"""A pytest plugin that lists the backend functions that NetworkX's own tests reached."""

import functools
from collections import Counter

from eigencut.nx_backend import FUNCTIONS, interface

CALLS = Counter()


def _counted(function):
    @functools.wraps(function)
    def call(*args, **kwargs):
        CALLS[function.__name__] += 1
        return function(*args, **kwargs)

    return call


for _name in FUNCTIONS:
    setattr(interface, _name, _counted(getattr(interface, _name)))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line("backend calls: " + " ".join(sorted(CALLS)))
