"""Import the libraries once, and fork for each request: `python server.py SOCKET_DESCRIPTOR`.

Importing torch and transformers takes most of a tiny job's time. kabsa itself is imported after
the fork, from the request's PYTHONPATH, so edits to a project's copy of it take effect.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import sys
import traceback

LIBRARIES = (
    "joblib",
    "matplotlib.figure",
    "pandas",
    "pyarrow.parquet",
    "pydantic.main",
    "pykeen.models",
    "pykeen.training",
    "simplemma",
    "sklearn.metrics",
    "transformers.models.auto.modeling_auto",
    "transformers.models.auto.tokenization_auto",
    "transformers.models.bert.modeling_bert",
    "transformers.models.roberta.modeling_roberta",
)


def handle_request(connection):
    """Return the exit status."""
    request, descriptors, *_ = socket.recv_fds(connection, 2**20, 3)
    (entry_point, *arguments), directory, environment = json.loads(request)
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
    sys.stdout, sys.stderr = (os.fdopen(number, "w", buffering=1) for number in (1, 2))
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)
    try:
        main = pkgutil.resolve_name(entry_point)
        main(arguments) if entry_point.startswith("kabsa.cli") else main(*arguments)
    except SystemExit as error:
        return error.code or 0
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        atexit._run_exitfuncs()  # os._exit skips them
        sys.stdout.flush()
    return 0


def serve_forever(listener):
    for library in LIBRARIES:
        importlib.import_module(library)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                connection.send(b"%d" % handle_request(connection))
                os._exit(0)


if __name__ == "__main__":
    serve_forever(socket.socket(fileno=int(sys.argv[1])))
