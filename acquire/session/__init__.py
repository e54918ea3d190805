"""Sessions that are written to: assembling a run, driving it into a folder, and taking answers.

Names are imported when first used, so that offline work loads nothing that reaches hardware.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
