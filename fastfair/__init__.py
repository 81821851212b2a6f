"""Fast graph embeddings and graph filters with a sensitive attribute removed."""

from pkgutil import extend_path

import lazy_loader

# In a clone's root this package hides the installed one, which holds the compiled modules.
__path__ = extend_path(__path__, __name__)

# A program pays only for the libraries behind what it calls. `nn` needs torch, which is optional,
# so neither `import *` nor `help` may find it.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("nn", "__version__")]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
