"""Train, evaluate and serve tabular models with fitd."""

import importlib
import pkgutil
from types import ModuleType

from . import messages
from .client import Client
from .embedded import Model, load
from .errors import FitdError, FitdWarning
from .local_server import local
from .version import Retrained, Version

__all__ = [
    "Client",
    "FitdError",
    "FitdWarning",
    "Model",
    "Retrained",
    "Version",
    "load",
    "local",
    "messages",
]

# protoc puts the stubs of the API in the package fitd.v1, wherever its user keeps them.
__path__ = pkgutil.extend_path(__path__, __name__)


def __getattr__(name: str) -> ModuleType:
    # scikit-learn is optional, and slow to import.
    if name == "sklearn":
        return importlib.import_module(".sklearn", __name__)
    raise AttributeError(f"module 'fitd' has no attribute {name!r}")
