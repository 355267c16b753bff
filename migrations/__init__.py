"""Alembic migrations. `rlyard migrate` applies them."""
