"""Loads the model in use: the packaged starter model, or the one selected in the database."""

from pathlib import Path

from sqlalchemy import Connection

from db.repositories.models import read_current_weights
from pseudosiamese.model.classifier import MisconductClassifier

STARTER_MODEL_PATH = Path(__file__).with_name("starter.safetensors")


def load_starter_model() -> MisconductClassifier:
    return MisconductClassifier.load_from_bytes(STARTER_MODEL_PATH.read_bytes())


def load_current_model(connection: Connection) -> MisconductClassifier:
    weights = read_current_weights(connection)
    return load_starter_model() if weights is None else MisconductClassifier.load_from_bytes(weights)
