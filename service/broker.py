"""Celery. A message only says "look for work": the jobs table is the one truth.

Acknowledgements could not protect tasks that run for hours, so a lost or repeated message is harmless here.
"""

import logging

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES

logger = logging.getLogger(__name__)

LOOK_FOR_WORK = "rlyard.look_for_work"
QUEUE = "rlyard"

TRANSPORT_ALIASES["embedded"] = "service.embedded_broker:Transport"


class Broker:
    def __init__(self, url: str) -> None:
        self._is_embedded = url.startswith("sqla+sqlite:")
        self.celery = Celery("rlyard", set_as_current=False)
        self.celery.conf.update(
            broker_url=url.replace("sqla+", "embedded+", 1) if self._is_embedded else url,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=1,
        )

    def prepare(self) -> None:
        """Create the embedded broker's tables and queue, which its first users would race to do."""
        if self._is_embedded:
            with self.celery.connection_for_write() as connection:
                connection.default_channel.queue_declare(QUEUE)

    def wake_a_worker(self) -> None:
        """Never fails: the job is stored already, and reconciling publishes for it again."""
        try:
            self.celery.send_task(LOOK_FOR_WORK, ignore_result=True)
        except Exception as error:
            logger.warning("The broker took no message: %s", error)
