"""The protocol that the worker's job process and the API's sandbox share, with a child that imports nothing heavy."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from reprior.core.children import ChildProcess
from tests.support.installation import ROOT, is_alive
from tests.support.waiting import wait_until

ECHO = """
import os, sys
from reprior.core.children import ParentProcess

parent = ParentProcess()
parent.send(str(os.getpid()))
while True:
    message = parent.receive().decode()
    print("A library prints this.", flush=True)
    if message == "exit":
        sys.exit(3)
    parent.send(message)
    while message == "work":
        pass
"""


@pytest.fixture
def environment(tmp_path):
    (tmp_path / "echo.py").write_text(ECHO)
    return os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}


@pytest.fixture
def child(environment):
    child = ChildProcess("echo", environment)
    child.pid = int(child.receive())
    yield child
    child.close()


def test_messages_are_not_disturbed_by_printing_or_by_signals_to_the_group(child):
    for number in (signal.SIGINT, signal.SIGTERM):
        os.kill(child.pid, number)
        message = "Łódź\n" * 100_000
        child.send(message)
        assert child.receive().decode() == message
    assert child.exit_status is None


def test_a_child_that_ends_keeps_its_own_status_and_later_messages_are_dropped(child):
    child.send("exit")
    with pytest.raises(EOFError):
        child.receive()
    child.close(grace_seconds=60)
    child.send("too late")
    assert child.exit_status == 3


def test_a_message_that_is_too_long_is_not_read(child):
    child.send("x" * 1000)
    with pytest.raises(EOFError):
        child.receive(max_bytes=999)


def test_a_busy_child_exits_when_its_parent_is_killed(environment):
    script = """
import signal
from reprior.core.children import ChildProcess

child = ChildProcess("echo")
print(int(child.receive()), flush=True)
child.send("work")
child.receive()
print("at work", flush=True)
signal.pause()
"""
    with subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE) as parent:
        orphan = psutil.Process(int(parent.stdout.readline()))
        parent.stdout.readline()
        parent.kill()
    try:
        wait_until(lambda: not is_alive(orphan), "the orphan to exit", seconds=30)
    finally:
        if is_alive(orphan):
            orphan.kill()
