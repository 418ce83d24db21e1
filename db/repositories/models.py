"""Stored models."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from db.tables.results import models


def read_current_weights(connection: Connection) -> bytes | None:
    """Return the weights of the model in use, or None for the starter model."""
    return connection.scalar(select(models.c.weights).where(models.c.current))


def read_models(connection: Connection) -> list[Row]:
    """Return every stored model without its weights, oldest first."""
    columns = models.c.version, models.c.created_at, models.c.current, models.c.report
    return list(connection.execute(select(*columns).order_by(models.c.created_at, models.c.version)))


def write_model(
    connection: Connection, version: str, at: datetime, weights: bytes, report: dict[str, Any]
) -> None:
    """Store a model without activating it. The version is a hash of the weights, so this is idempotent."""
    if connection.scalar(select(models.c.version).where(models.c.version == version)) is None:
        row = {"version": version, "created_at": at, "current": False, "weights": weights, "report": report}
        connection.execute(insert(models).values(row))


def set_current_model(connection: Connection, version: str) -> None:
    """Activate ``version``. The starter model has no row, so its version leaves no row current."""
    connection.execute(update(models).values(current=models.c.version == version))
