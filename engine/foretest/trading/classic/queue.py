"""The life of orders before and after they trade: sending, brackets, one-cancels-others, notifications."""

from collections import deque

from foretest.trading.classic.order import Order


class OrderQueue:
    def __init__(self) -> None:
        self.waiting: dict[int, Order] = {}
        """By reference, in the order they were sent."""
        self.notices: deque[Order] = deque()
        self._sent: list[Order] = []
        self._to_activate: list[Order] = []

    def notify(self, order: Order) -> None:
        self.notices.append(order.clone())

    def add(self, order: Order, oco: Order | None) -> None:
        if oco is not None:
            if (live := self.waiting.get(oco.ref, oco)).rivals is None:
                live.rivals = [live]
            order.rivals = live.rivals
            order.rivals.append(order)
        if order.parent is not None:
            order.family = order.parent.family
            if order.family is None or not order.family[0].alive():
                self.end(order, order.Rejected)
                return
            order.family.append(order)
        elif not order.transmit:
            order.family = [order]
        for each in (order.family or (order,)) if order.transmit else ():
            if each.status == each.Created:
                each.status, self.waiting[each.ref] = each.Submitted, each
                self._sent.append(each)
                self.notify(each)

    def start_day(self) -> None:
        for order in self._to_activate:
            order.activate()
        for order in self._sent:
            if order.status == order.Submitted:
                order.status = order.Accepted
                self.notify(order)
        self._sent, self._to_activate = [], []

    def end(self, order: Order, status: int) -> None:
        """Take off an order that will not fill, or not any further."""
        order.status, order.executed.dt = status, order.data.datetime[0]
        self.changed(order)

    def changed(self, order: Order) -> None:
        """Announce a fill or an end, and act on the orders that are tied to this one."""
        self.notify(order)
        is_over = order.status != order.Partial
        if is_over:
            self.waiting.pop(order.ref, None)
        ended = order.rivals[::-1] if order.rivals else []
        if order.family and is_over:
            if order.family[0] is order and order.executed.size:
                self._to_activate += order.family[1:]
            else:
                ended += order.family
        for other in ended:
            if other is not order and other.alive():
                self.end(other, other.Canceled)
