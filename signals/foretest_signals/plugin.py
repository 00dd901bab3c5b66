"""Registers the built-in signals, as any plugin would.

Every run imports this, so the signals import their model libraries only when they fit.
"""

import foretest
from foretest_signals.arima_signal import Arima
from foretest_signals.file_signal import ScoreFile
from foretest_signals.network_signal import TextNetwork
from foretest_signals.sections import report_sections
from foretest_signals.sklearn_signal import Sklearn
from foretest_signals.svm_signals import MultiViewSvm, SvmConcat, SvmMarket, SvmNews, SvmReturn
from foretest_signals.svr_signals import RbfSvr, SentimentSvr


@foretest.hookimpl
def foretest_signals() -> dict[str, type[foretest.Signal | foretest.ExternalSignal]]:
    return {
        "arima": Arima,
        "svm_market": SvmMarket,
        "svm_return": SvmReturn,
        "svm_news": SvmNews,
        "svm_concat": SvmConcat,
        "mvl_svm": MultiViewSvm,
        "sentiment_svr": SentimentSvr,
        "network_logistic": TextNetwork,
        "rbf_svr": RbfSvr,
        "sklearn": Sklearn,
        "file": ScoreFile,
    }


@foretest.hookimpl
def foretest_report_sections(study: foretest.Study) -> list[foretest.Section]:
    return list(report_sections(study))
