"""Trading speed beside backtrader and vectorbt: python benchmarks/trading.py [WORKLOAD ...]

Foretest first has to give the peer's answer under the peer's rules. It is then timed under A-share
rules, from prices and scores in memory to daily equity and logged fills.
"""

import dataclasses
import multiprocessing
import resource
import statistics
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import foretest
from foretest_strategies import Basket
from timing import header, timed
from trading_peers import COMMISSION, Answer, Rebalance, Work, backtrader_work, vectorbt_work


class Workload(NamedTuple):
    stocks: int
    days: int
    signals: int
    peer: str
    target: int
    classic: bool = False


WORKLOADS = {
    "small": Workload(37, 730, 1, "backtrader", 200),
    "medium": Workload(300, 2430, 1, "vectorbt", 2),
    "large": Workload(3000, 2430, 1, "vectorbt", 10),
    "many": Workload(37, 730, 1000, "vectorbt", 10),
    "classic": Workload(37, 730, 1, "backtrader", 4, classic=True),
}
ROUNDS = 5
ALL_RULES = foretest.Rules(slippage=0.0005, max_volume_share=0.5)
PEER_RULES = dataclasses.replace(foretest.Rules.frictionless("close"), lots="share", commission=COMMISSION)


def make_inputs(load: Workload) -> tuple[foretest.Market, foretest.Floats, float]:
    generated = foretest.generate_market(stocks=load.stocks, days=load.days, events=False, seed=load.stocks)
    columns = {name: generated[name] for name in ("open", "high", "low", "close", "pre_close", "volume")}
    market = foretest.Market(generated.dates, generated.symbols, columns)
    del generated
    signalled = np.random.default_rng(1).integers(2, size=(load.signals, load.days, load.stocks), dtype=np.bool_)
    # Enough cash that lots leave about as many fills as whole shares do.
    return market, signalled / load.stocks, 1e7 * load.stocks


def foretest_work(
    market: foretest.Market, weights: foretest.Floats, cash: float, rules: foretest.Rules, classic: bool = False
) -> Work:
    def work() -> Callable[[], Answer]:
        backtester = foretest.Backtester(dataclasses.replace(market), rules, cash=cash)  # nothing cached
        if classic:
            done = [backtester.run(Rebalance, params={"weights": weights[0]})]
        else:
            done = [backtester.run(Basket, weights[0])] if len(weights) == 1 else backtester.run_weights(weights)
        return lambda: Answer(np.array([s.equity[-1, 0] for s in done]), sum(len(s.fill_log) for s in done))

    return work


def peak_megabytes(load: Workload) -> float:
    """Of a whole fresh process: imports, the generated market and the run."""
    foretest_work(*make_inputs(load), ALL_RULES, load.classic)()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(load: Workload, peak: float) -> str:
    inputs = make_inputs(load)
    if load.peer == "backtrader":
        peers = {"backtrader": backtrader_work(*inputs)}
    else:
        peers = {f"vectorbt ({engine})": vectorbt_work(*inputs, engine) for engine in ("rust", "numba")}
    matched = foretest_work(*inputs, PEER_RULES, load.classic)()()
    gap = max(np.abs(work()().final_equity / matched.final_equity - 1).max() for work in peers.values())
    if not gap < 1e-6:
        raise SystemExit(f"{load}: final equity differs from {load.peer}'s by {gap:.1e}")

    ours = foretest_work(*inputs, ALL_RULES, load.classic)
    fills = ours()().fills
    rounds = [{name: timed(work)[0] for name, work in {**peers, "ours": ours}.items()} for _ in range(ROUNDS)]
    median = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    fastest = min(peers, key=median.__getitem__)
    ratio = median[fastest] / median["ours"]
    size = f"{load.signals:,} x {load.stocks:,} x {load.days:,}{', classic' * load.classic}"
    return (
        f"| {size} | {fastest} | {median[fastest]:.3f} "
        f"| {median['ours']:.4f} | {ratio:.1f}x | {load.target}x{'' if ratio >= load.target else ' MISSED'} "
        f"| {peak:.0f} | {fills:,} / {matched.fills:,} | {gap:.0e} |"
    )


def classic_scaling(stocks: int) -> str:
    """In a fresh process, without a peer, which would take minutes."""
    peak_megabytes(Workload(2, 50, 1, "", 0, classic=True))  # loads the compiled code
    seconds = timed(foretest_work(*make_inputs(Workload(stocks, 2430, 1, "", 0)), ALL_RULES, classic=True))[0]
    peak = peak_megabytes(Workload(2, 50, 1, "", 0))
    return f"Classic, {stocks} x 2,430: {seconds:.1f} s, {peak:.0f} MB"


def main() -> None:
    loads = [WORKLOADS[name] for name in sys.argv[1:] or WORKLOADS]
    # First, while this process is small: a child's peak starts from its parent's size.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        peaks = pool.map(peak_megabytes, loads, chunksize=1)
        scaling = pool.map(classic_scaling, [30, 300] * any(load.classic for load in loads), chunksize=1)
    print(f"{header('backtrader', 'vectorbt', 'numba')}; median of {ROUNDS} warm rounds\n")
    print(
        "| Signals x stocks x days | Peer | Peer, s | Foretest, s | Ratio | Target | Peak MB "
        "| Fills, A-share / peer rules | Equity gap |\n" + "|---" * 9 + "|"
    )
    for load, peak in zip(loads, peaks, strict=True):
        print(measure(load, peak), flush=True)
    print("", *scaling, sep="\n")


if __name__ == "__main__":
    main()
