"""The three things that the API and the workers share."""

from service.broker import Broker
from service.database import Database
from service.settings import Settings
from service.storage import Storage


class Backends:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database_url)
        self.broker = Broker(settings.broker_url, settings.broker_prefix)
        self.storage = Storage(settings.storage_url)

    def close(self) -> None:
        self.broker.celery.close()
        self.database.engine.dispose()
