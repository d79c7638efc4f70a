import socket
import subprocess
import sys

from sandbox.machine import free_port

TAKE_PORTS = "from sandbox.machine import free_port; print(*(free_port() for _ in range(500)))"


def test_a_port_goes_to_no_other_socket_or_sandbox_before_its_program_starts():
    ours = {free_port() for _ in range(500)}
    theirs = set(map(int, subprocess.check_output([sys.executable, "-c", TAKE_PORTS]).split()))
    for _ in range(2000):
        with socket.create_server(("127.0.0.1", 0)) as other:
            theirs.add(other.getsockname()[1])
    assert len(ours) == 500
    assert not ours & theirs
