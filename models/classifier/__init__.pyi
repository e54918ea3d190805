from .belief import Belief as Belief
from .estimator import WellClassifier as WellClassifier
from .hidden_controls import HiddenControls as HiddenControls
from .hidden_controls import check_hidden_controls as check_hidden_controls
from .plate import PlateModel as PlateModel
from .saved import SavedModel as SavedModel
from .saved import load_model as load_model
from .tally import wrong_interval as wrong_interval
