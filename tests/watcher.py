import foretest
from helpers import WATCHED


class Watcher(foretest.Signal):
    def predict(self, history):
        WATCHED.append(history)
        return history.returns


@foretest.hookimpl
def foretest_signals():
    return {"watcher": Watcher}
