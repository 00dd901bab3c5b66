"""Support vector machines that tune themselves."""

from foretest_signals.svm.classifiers import MultiViewSVC, TunedSVC
from foretest_signals.svm.views import View

__all__ = ["MultiViewSVC", "TunedSVC", "View"]
