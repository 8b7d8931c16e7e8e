"""Hand a job or a `kabsa predict` to server.py, when this directory is on PYTHONPATH."""

import os
import sys


def run_in_server(address, arguments):
    import json
    import socket

    request = json.dumps([arguments, os.getcwd(), dict(os.environ)])  # noqa: PTH109
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect(address)
        socket.send_fds(connection, [request.encode()], [0, 1, 2])
        os._exit(int(connection.recv(16) or 137))  # no reply: the process was killed


match sys.orig_argv[1:]:
    case ["-P", "-m", "kabsa.workflow.job" as module, *arguments]:
        run_in_server(os.environ["KABSA_TEST_FORKSERVER"], [f"{module}:main", *arguments])
    case [script, "predict" | "evaluate", *_] if script.endswith("/kabsa"):
        run_in_server(os.environ["KABSA_TEST_FORKSERVER"], ["kabsa.cli:main", *sys.orig_argv[2:]])
