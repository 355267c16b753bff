"""Celery. A message only says "look for work": the tables are the one truth.

Acknowledgements could not protect tasks that run for hours, so a lost or repeated message is harmless here.
"""

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES

from service.outages import Outage
from service.work.models import Lane

LOOK_FOR_WORK = "rlyard.look_for_work"
_TIMEOUT_SECONDS = 3

TRANSPORT_ALIASES["embedded"] = "service.embedded_broker:Transport"


class Broker:
    def __init__(self, url: str, prefix: str) -> None:
        self._is_embedded, self._prefix = url.startswith("sqla+sqlite:"), prefix
        self._outage = Outage("The broker took no message")
        options: dict[str, object] = {"max_retries": 0}
        if url.startswith("redis"):
            options |= {"global_keyprefix": f"{prefix}:", "socket_connect_timeout": _TIMEOUT_SECONDS}
            options |= {"socket_timeout": _TIMEOUT_SECONDS}
        self.celery = Celery("rlyard", set_as_current=False)
        self.celery.conf.update(
            broker_url=url.replace("sqla+", "embedded+", 1) if self._is_embedded else url,
            broker_transport_options=options,
            broker_connection_timeout=_TIMEOUT_SECONDS,
            # RabbitMQ closes the channel of a busy worker that has held a reserved message for half an hour.
            broker_channel_error_retry=True,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            task_default_queue=self.queue_of(Lane("default", "cpu")),
            task_ignore_result=True,
            task_publish_retry=False,
            worker_cancel_long_running_tasks_on_connection_loss=True,  # Spares ours, which are acked early.
            worker_enable_prefetch_count_reduction=False,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=1,
        )

    def queue_of(self, lane: Lane) -> str:
        return f"{self._prefix}.{lane.device}.{lane.queue}"

    def prepare(self) -> None:
        """Check that it answers. This also creates the embedded broker's tables, for which its users would race."""
        with self.celery.connection_for_write() as connection:
            connection.default_channel.queue_declare(
                self.celery.conf.task_default_queue, durable=True, auto_delete=False
            )

    def wake_a_worker(self, *lanes: Lane) -> None:
        """Never fails: the work is stored already, and idle workers publish for it again."""
        with self._outage.tolerated():
            for lane in lanes:
                self.celery.send_task(LOOK_FOR_WORK, queue=self.queue_of(lane), ignore_result=True)
