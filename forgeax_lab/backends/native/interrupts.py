"""Python drops an exception that is raised in a `__del__`, and every GPU object has one. Ctrl-C is sent again."""

import _thread
import signal
import sys
import threading
import time

_LATER_SECONDS = 0.005  # at once, it would land in the hook and be dropped again


def _interrupt_soon(thread: int) -> None:
    time.sleep(_LATER_SECONDS)
    if sys.platform == "win32":
        _thread.interrupt_main()
    else:
        signal.pthread_kill(thread, signal.SIGINT)  # which also ends a sleep


def resend_dropped_interrupts() -> None:
    before = sys.unraisablehook

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is KeyboardInterrupt and threading.current_thread() is threading.main_thread():
            _thread.start_new_thread(_interrupt_soon, (threading.get_ident(),))  # `Thread.start` would wait for it
        else:
            before(dropped)

    sys.unraisablehook = hook
