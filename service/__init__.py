"""The HTTP API, and the database, storage and broker that it shares with the workers."""
