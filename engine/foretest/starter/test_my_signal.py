from my_signal import MySignal

from foretest.testing import check_signal


def test_it_keeps_the_contract_and_never_looks_ahead() -> None:
    predictions = check_signal(MySignal, days=3)
    assert predictions["score"].min() < 0 < predictions["score"].max()
