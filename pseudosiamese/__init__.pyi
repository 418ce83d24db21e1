from .errors import Refusal as Refusal
from .ingestion import Load as Load
from .ingestion import ingest as ingest
from .simulation.files import simulate as simulate
