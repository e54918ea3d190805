from dataclasses import replace

import numpy as np

from nextfield.models.classifier import check_hidden_controls
from support.classifier import plate


def test_a_control_is_not_tested_when_its_only_companion_is_set_aside():
    belief = plate(classes=3, wells=30, features=10, apart=3.5, cells=8).model().belief()
    _, companion = np.flatnonzero(belief.controls & (belief.labels == 0))
    aside = np.arange(len(belief.labels)) == companion

    assert check_hidden_controls(belief).alone == 0
    assert check_hidden_controls(replace(belief, aside=aside)).alone == 1
