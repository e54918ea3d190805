from .connection import check as check
from .demo import demo_plan as demo_plan
from .forecast import Forecast as Forecast
from .session import Session as Session
from .stored import StoredSession as StoredSession
from .stored import open_session as open_session
from .testshot import TestShot as TestShot
from .testshot import take_test_shot as take_test_shot
