"""A pytest plugin that watches which backend functions NetworkX's own tests reach."""

from eigencut.nx_backend import FUNCTIONS, interface
from support.reached import watched

for _name in FUNCTIONS:
    setattr(interface, _name, watched(getattr(interface, _name)))
