"""A preview of the site, for this machine alone."""

import logging
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from tempfile import TemporaryDirectory
from typing import Any

from ..benchmarks.published import ALL
from ..registry import InputError
from .builder import build
from .results import Sources

HOST = "127.0.0.1"
log = logging.getLogger(__name__)


def serve(results: Sources = ALL, *, port: int = 8000, **options: Any) -> None:
    """Build the site in a temporary folder and serve it until interrupted. Port 0 is any port."""
    with TemporaryDirectory(prefix="rlatlas-serve-") as site:
        # A port that is taken should be reported at once, not after the build.
        try:
            server = ThreadingHTTPServer(
                (HOST, port), partial(SimpleHTTPRequestHandler, directory=site)
            )
        except OSError as error:
            raise InputError(f"cannot serve on port {port}: {error.strerror}") from error
        with server, suppress(KeyboardInterrupt):
            build(site, results, **options)
            log.info("The site is at http://%s:%d/ (Ctrl-C stops it)", HOST, server.server_port)
            server.serve_forever()
