"""Ask a provider's lanes for an adapter, one after the other."""

from collections.abc import Callable

from ...backends.base import BackendAdapter, Future, Provider, request_threw
from ...backends.providers import Native
from ...spec.descriptors import Fields
from ...spec.errors import RhiError
from ..base import core


def find_adapter(
    provider: Provider, options: Fields, wanted: Callable[[], bool] = lambda: True
) -> Future[BackendAdapter]:
    """The first lane's adapter, or an error that holds every lane's cause. No lane is tried once not `wanted()`."""
    if core.forked_from_gpu and isinstance(provider, Native):
        raise RhiError("adapter-unavailable", "looking for an adapter", "a process that was not forked", core.FORKED)
    found: Future[BackendAdapter] = Future()
    causes: dict[str, RhiError] = {}

    def ask() -> None:
        try:
            future = provider.request_adapter(provider.lanes[len(causes)], options)
        except Exception as error:
            future = Future[BackendAdapter]().settle(error=request_threw(error))
        future.then(hear)

    def hear(future: Future[BackendAdapter]) -> None:
        if future.error is None or len(provider.lanes) == 1:
            found.settle(future.value, future.error)
            return
        causes[provider.lanes[len(causes)]] = future.error
        if len(causes) < len(provider.lanes) and wanted():
            ask()
        elif all("error" in cause.detail for cause in causes.values()):  # every request threw
            future.error.detail["causes"] = causes
            found.settle(error=future.error)
        else:
            hint = "\n".join(f"{lane}: {cause.hint}" for lane, cause in causes.items())
            error = RhiError("adapter-unavailable", "looking for an adapter", "one on any backend", hint, causes=causes)
            found.settle(error=error)

    ask()
    return found
