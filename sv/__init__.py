"""Speaker verification with GMMs and kernel methods. The Python interface is `sv.api`."""

__version__ = "0.1.0"
