"""Support vector machines that tune themselves."""

from foretest_signals.svm.estimators import MultiViewSVC, TunedSVC, TunedSVR
from foretest_signals.svm.views import View

__all__ = ["MultiViewSVC", "TunedSVC", "TunedSVR", "View"]
