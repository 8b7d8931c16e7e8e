"""An HTTP server for the tests of downloads."""

import os
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from unittest.mock import patch


@contextmanager
def serve_on_loopback(handler_class):
    """Yield the base URL of a server on a free port, which clients reach without a proxy."""
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), handler_class) as server,
        patch.dict(os.environ, no_proxy="127.0.0.1"),
    ):
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
