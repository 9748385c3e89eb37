"""A pytest plugin that watches which backend functions NetworkX's own tests reach."""

from cases.reached import watched
from eigencut.nx_backend import FUNCTIONS, interface

for _name in FUNCTIONS:
    setattr(interface, _name, watched(getattr(interface, _name)))
