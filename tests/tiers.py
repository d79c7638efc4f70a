"""Sorts the tests into tiers, and runs the slow files first.

A test is quick unless it uses the `processes` fixture or its module imports `subprocess`. It may then start no process.
A thorough one is left to `scripts/test all`, which keeps the usual run under eight minutes.
"""

import gc
import sys

import pytest

_STARTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system"}
_SLOWEST_FOLDERS = ("party", "faults", "deploy", "files")
_is_quick = False
_refused = []
_with_a_case = set()


@pytest.fixture(scope="session")
def processes():
    """Leave to start processes. Fixtures that start them ask for it, so few tests need to."""


def _refuse_processes(event, arguments):
    if _is_quick and event in _STARTS:
        _refused.append(arguments[:2])
        _fail()


def _fail():
    pytest.fail(f"A quick test started a process: {_refused}. Give it, or its fixture, the `processes` fixture.")


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: starts no process (set automatically)")
    config.addinivalue_line("markers", "thorough: runs only in `scripts/test all`")
    config.addinivalue_line("markers", "variants: every case but the first is thorough")
    sys.addaudithook(_refuse_processes)


def pytest_itemcollected(item):
    if "processes" not in item.fixturenames and not hasattr(item.module, "subprocess"):
        item.add_marker("quick")
    if item.get_closest_marker("variants"):
        if item.function in _with_a_case:
            item.add_marker("thorough")
        _with_a_case.add(item.function)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """A slow file that started last would keep one worker busy while the rest had nothing to do."""
    slow_files = {item.path for item in items if not item.get_closest_marker("quick")}
    items.sort(key=lambda item: (item.path.parent.name not in _SLOWEST_FOLDERS, item.path not in slow_files))


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all the modules and tests again.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    global _is_quick
    _refused.clear()
    _is_quick = bool(item.get_closest_marker("quick"))
    try:
        result = yield
    finally:
        _is_quick = False
    if _refused:  # In a thread, or in code that catches everything.
        _fail()
    return result


pytest_runtest_setup = pytest_runtest_call
