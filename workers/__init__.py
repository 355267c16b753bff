"""The Celery worker, which runs each attempt at a job in a trainer process of its own."""
