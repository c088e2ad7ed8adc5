"""Function calls on a background thread."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal, SignalInstance
from shiboken6 import isValid

from mazemind.app.toolkit.thread_priority import lower_thread_priority


class TaskCancelledError(Exception):
    """Raised at a cancellation point of a request that was cancelled or superseded."""


class BackgroundTask(QObject):
    """Runs one request at a time. Signals arrive on the GUI thread, for the latest request only."""

    succeeded = Signal(object)  # the function's result
    failed = Signal(object)  # the exception that it raised
    progressed = Signal(object)  # the value that it passed to `report_progress`
    _posted = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._is_thread_active = False
        self._latest_request: Callable[[], object] | None = None
        self._pending_request: Callable[[], object] | None = None
        self._running_request: Callable[[], object] | None = None
        self._posted.connect(self._deliver_message, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return self._latest_request is not None

    def submit(self, function: Callable[..., object], *args: Any, **kwargs: Any) -> None:
        """Request `function(*args, **kwargs)`, superseding any earlier request."""
        with self._lock:
            self._latest_request = self._pending_request = partial(function, *args, **kwargs)
            if not self._is_thread_active:
                self._is_thread_active = True
                self._thread = threading.Thread(target=self._run_requests, name="task", daemon=True)
                self._thread.start()

    def report_progress(self, progress: object) -> None:
        """Emit `progressed` from the running function. This is also a cancellation point."""
        if not self._post_message(lambda: self.progressed, progress):
            raise TaskCancelledError

    def raise_if_cancelled(self) -> None:
        """A cancellation point for the running function, which emits no signal."""
        if not self._is_request_current():
            raise TaskCancelledError

    def cancel(self) -> None:
        """Discard the request and its result. The function stops at a cancellation point."""
        with self._lock:
            self._latest_request = self._pending_request = None

    def shut_down(self, timeout: float = 5.0) -> None:
        """Cancel the request, and wait up to `timeout` seconds for the thread to exit."""
        self.cancel()
        if self._thread is not None:
            self._thread.join(timeout)

    def _run_requests(self) -> None:
        lower_thread_priority()
        while True:
            with self._lock:
                self._running_request, self._pending_request = self._pending_request, None
                if self._running_request is None:
                    self._is_thread_active = False
                    return
            try:
                result = self._running_request()
            except Exception as error:
                self._post_message(lambda: self.failed, error)
            else:
                self._post_message(lambda: self.succeeded, result)

    def _is_request_current(self) -> bool:
        return self._running_request is self._latest_request and isValid(self)

    def _post_message(self, get_signal: Callable[[], SignalInstance], value: object) -> bool:
        """The signal is resolved on delivery, because Qt may have deleted a cancelled task."""
        with self._lock:
            if is_current := self._is_request_current():
                self._posted.emit((self._running_request, get_signal, value))
        return is_current

    def _deliver_message(self, message: tuple[object, Callable[[], Any], object]) -> None:
        request, get_signal, value = message
        if request is self._latest_request:
            if (signal := get_signal()) != self.progressed:
                self._latest_request = None
            signal.emit(value)
