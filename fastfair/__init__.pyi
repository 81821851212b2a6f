# The public names. `__init__.py` reads this list, and loads each on first use.

from . import nn as nn
from ._base.version import __version__ as __version__
from .auditing.report import Report as Report
from .auditing.report import Tradeoff as Tradeoff
from .auditing.run import audit as audit
from .auditing.sweep import tradeoff as tradeoff
from .embedding.counts import cooccurrence as cooccurrence
from .embedding.model import Embedding as Embedding
from .embedding.pipeline import embed as embed
from .embedding.pipeline import train as train
from .embedding.walks import random_walks as random_walks
from .erasure.arrays import erase as erase
from .erasure.eraser import Eraser as Eraser
from .filters import Filter as Filter
from .filters import design_filter as design_filter
from .gnn import Classifier as Classifier
from .gnn import classify as classify
from .graph import Graph as Graph
from .io.options import NodeTable as NodeTable
from .loading import load as load
from .recommending.lists import recommend as recommend
from .recommending.lists import score_links as score_links
from .shilling import find_shilling as find_shilling
