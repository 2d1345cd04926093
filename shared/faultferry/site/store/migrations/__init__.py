"""Alembic migrations: the environment, and the versions that both sites share."""
