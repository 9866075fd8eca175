"""Kipoi imports only top-level modules, so this one names the classes in the epicast package."""

from importlib.util import find_spec

if not find_spec("epicast"):
    raise ImportError("This entry needs epicast. In epicast's folder, run pip install '.[kipoi]'")

from epicast.kipoi.epitome import Dataloader, Model

__all__ = ["Dataloader", "Model"]
