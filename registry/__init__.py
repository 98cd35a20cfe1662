"""What is known about each algorithm: one TOML file apiece, validated and open to plugins.

Nothing here imports torch. The lineage graph is in `rlatlas.registry.graph`, imported apart
because networkx is slow to load.
"""

from .discovery import load
from .entry import Citation, Entry, Facets, Needs, Parent
from .errors import InputError
from .fit import Traits, misfit
from .labels import Label, Labels, Placement
from .names import match, narrow, normalise
from .registry import Record, Registry
from .tables import paper_table

__all__ = [
    "Citation",
    "Entry",
    "Facets",
    "InputError",
    "Label",
    "Labels",
    "Needs",
    "Parent",
    "Placement",
    "Record",
    "Registry",
    "Traits",
    "load",
    "match",
    "misfit",
    "narrow",
    "normalise",
    "paper_table",
]
