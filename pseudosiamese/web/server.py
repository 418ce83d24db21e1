"""The ``serve`` function, which runs the web application in Uvicorn."""

import socket
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Thread

import uvicorn

from db.engine import open_database
from db.errors import ConfigurationError, PseudosiameseError
from db.repositories.accounts import read_accounts
from pseudosiamese.review.permissions import open_read_context
from pseudosiamese.review.service import ReviewService
from pseudosiamese.web.app import create_app

CACHE_REFRESH_INTERVAL_SECONDS = 30


def serve(
    *, db: str | Path | None = None, port: int = 8000, host: str = "127.0.0.1", guest: bool = False
) -> None:
    """Serve the review queue until interrupted. With no administrator yet, print a link that creates one.

    ``guest`` is for simulated data: it prints a link that signs in without a password while this server runs.
    """
    service = ReviewService(open_database(db))
    app, is_ipv6 = create_app(service, guest=guest), ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise ConfigurationError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from None
    with listener:
        url = f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}"
        entry_url = f"{url}/guest?code={app.state.guest_code}" if guest else f"{url}/"
        print(f"The review queue is at {entry_url} (Ctrl+C stops it)", flush=True)
        if (setup_code := app.state.setup_code) and not guest:
            print(
                f"Create the administrator at this link, which works once:\n  {url}/setup?code={setup_code}",
                flush=True,
            )
        Thread(target=_refresh_cache_periodically, args=[service], daemon=True).start()
        # No access log: URLs contain search queries, ids and one-time codes.
        config = uvicorn.Config(app, log_level="warning", access_log=False, server_header=False)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run(sockets=[listener])


def _refresh_cache_periodically(service: ReviewService) -> None:
    """Load each new run into the cache, so that the first request after it is not slow."""
    while True:
        with suppress(PseudosiameseError), open_read_context(service) as context:
            for account in read_accounts(context.connection):
                _ = replace(context, account=account).conflicts
        time.sleep(CACHE_REFRESH_INTERVAL_SECONDS)
