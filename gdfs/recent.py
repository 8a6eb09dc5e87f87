"""Forgetting the listings that were used longest ago, so that memory does not grow with a disc's size."""

import threading
import weakref
from collections import OrderedDict
from typing import Protocol


class HasListing(Protocol):
    def forget_listing(self) -> None: ...


class RecentListings:
    def __init__(self, capacity: int) -> None:
        """`capacity` is in entries."""
        self._capacity = capacity
        self._weights: OrderedDict[weakref.ref[HasListing], int] = OrderedDict()
        self._total = 0
        self._lock = threading.Lock()

    def touch(self, owner: HasListing, entries: int) -> None:
        key = weakref.ref(owner)
        with self._lock:
            if key in self._weights:
                self._weights.move_to_end(key)
                return
            self._weights[key] = min(entries + 4, self._capacity // 4)  # no one listing evicts all others
            self._total += self._weights[key]
            while self._total > self._capacity:
                key, weight = self._weights.popitem(last=False)
                self._total -= weight
                if oldest := key():
                    oldest.forget_listing()
