"""What `rlyard worker` becomes, and `rlyard up` starts. Settings come from the environment."""

import sys
import warnings

from celery.exceptions import SecurityWarning

from service.backends import Backends
from service.companion import Link
from service.logs import configure_logging
from service.settings import load_settings
from workers.app import run_worker

link = Link(sys.argv[1:])
configure_logging()
# About running as root, and meant for workers that unpickle messages. Ours takes JSON only.
warnings.simplefilter("ignore", SecurityWarning)
run_worker(Backends(load_settings()), on_ready=link.say_ready)
