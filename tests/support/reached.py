"""A pytest plugin that lists the test functions that passed after a call into eigencut."""

import functools

CALLS = []  # the names of the watched functions that the current test has called
PASSED, FUNCTIONS = set(), set()


def watched(function):
    """The same function, with its calls noted."""

    @functools.wraps(function)
    def call(*args, **kwargs):
        CALLS.append(function.__name__)
        return function(*args, **kwargs)

    return call


def pytest_runtest_logreport(report):
    if report.when == "call" and report.passed and CALLS:
        PASSED.add(report.nodeid.partition("[")[0].rpartition("::")[2])
        FUNCTIONS.update(CALLS)
    CALLS.clear()


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line("passed through eigencut: " + " ".join(sorted(PASSED)))
    terminalreporter.write_line("functions reached: " + " ".join(sorted(FUNCTIONS)))
