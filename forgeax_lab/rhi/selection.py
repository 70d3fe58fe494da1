"""Ask a provider's lanes for an adapter, one after the other."""

from collections.abc import Callable

from ..backends.base import Answer, BackendAdapter, Provider, request_threw
from ..backends.providers import Native
from ..spec.descriptors import Fields
from ..spec.errors import RhiError
from . import core


def find_adapter(
    provider: Provider, options: Fields, wanted: Callable[[], bool] = lambda: True
) -> Answer[BackendAdapter]:
    """The first lane's adapter, or an error that holds every lane's cause. No lane is tried once not `wanted()`."""
    if core.forked_from_gpu and isinstance(provider, Native):
        raise RhiError("adapter-unavailable", "looking for an adapter", "a process that was not forked", core.FORKED)
    found: Answer[BackendAdapter] = Answer()
    causes: dict[str, RhiError] = {}

    def ask() -> None:
        try:
            answer = provider.request_adapter(provider.lanes[len(causes)], options)
        except Exception as error:
            answer = Answer[BackendAdapter]().settle(error=request_threw(error))
        answer.then(hear)

    def hear(answer: Answer[BackendAdapter]) -> None:
        if answer.error is None or len(provider.lanes) == 1:
            found.settle(answer.value, answer.error)
            return
        causes[provider.lanes[len(causes)]] = answer.error
        if len(causes) < len(provider.lanes) and wanted():
            ask()
        elif all("error" in cause.detail for cause in causes.values()):  # every request threw
            answer.error.detail["causes"] = causes
            found.settle(error=answer.error)
        else:
            hint = "\n".join(f"{lane}: {cause.hint}" for lane, cause in causes.items())
            found.settle(
                error=RhiError(
                    "adapter-unavailable", "looking for an adapter", "one on any backend", hint, causes=causes
                )
            )

    ask()
    return found
