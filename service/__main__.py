"""A further API process, on the port of the one that started it. Settings come from the environment."""

import sys

from service.backends import Backends
from service.companion import Link
from service.logs import configure_logging
from service.server import answer_requests
from service.settings import load_settings

link = Link(sys.argv[1:])
assert link.listener is not None
configure_logging()
answer_requests(Backends(load_settings()), link.listener)
