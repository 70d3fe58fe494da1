"""A backend that answers late, as a page would, and fails a test that acts before the answer."""

from forgeax_lab.backends.base import Backend, BackendAdapter, Future, Provider
from forgeax_lab.backends.native.selection import choose


class Delays:
    """Holds each answer back for some polls after it is ready."""

    def __init__(self, polls):
        self.polls, self.held, self.count = polls, [], 0

    def hold(self, early, convert=lambda value: value):
        late = Future()
        self.held.append([self.polls, early, late, convert])
        self.count += 1
        return late

    def tick(self):
        for entry in list(self.held):
            _, early, late, convert = entry
            entry[0] -= early.done
            if entry[0] < 0:
                self.held.remove(entry)
                late.settle(None if early.error else convert(early.value), early.error)


class DelayedBackend:
    def __init__(self, inner, polls):
        self.inner, self.delays, self.maps = inner, Delays(polls), {}

    def __getattr__(self, name):
        return getattr(self.inner, name)

    submit_and_map = Backend.submit_and_map

    def __setattr__(self, name, value):
        setattr(self.inner, name, value) if name in ("wait", "on_lost", "on_error") else vars(self).update(
            {name: value}
        )

    def native(self):
        return None

    def compile(self, kind, descriptor, trusted):
        return self.delays.hold(self.inner.compile(kind, descriptor, trusted))

    def work_done(self):
        return self.delays.hold(self.inner.work_done())

    def map(self, buffer, *span):
        self.maps[buffer] = self.delays.hold(self.inner.map(buffer, *span))
        return self.maps[buffer]

    def mapped(self, buffer, offset, size):
        assert buffer not in self.maps or self.maps[buffer].done, "the mapping was used before its answer"
        return self.inner.mapped(buffer, offset, size)

    def poll(self):
        self.inner.poll()
        self.delays.tick()


Backend.register(DelayedBackend)


class DelayedAdapter(BackendAdapter):
    def __init__(self, inner, polls):
        self.inner, self.delays = inner, Delays(polls)
        self.kind, self.info, self.features, self.limits = inner.kind, inner.info, inner.features, inner.limits

    def open(self, features, limits, label):
        return self.delays.hold(
            self.inner.open(features, limits, label), lambda inner: DelayedBackend(inner, self.delays.polls)
        )

    def poll(self):
        self.delays.tick()


class Delayed(Provider):
    lanes = ("delayed",)

    def __init__(self, polls=5):
        self.delays = Delays(polls)

    def request_adapter(self, lane, options):
        adapter = choose("wgpu-native", "high-performance", False, False)
        return self.delays.hold(Future().settle(DelayedAdapter(adapter, self.delays.polls)))

    def poll(self):
        self.delays.tick()
