"""How the API and the worker log."""

import logging


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    for package in ("rl", "service", "workers"):
        logging.getLogger(package).setLevel(logging.INFO)
