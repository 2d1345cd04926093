"""Calling a function in a child process, so that a crash in a library does not end this process."""

import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

_ONE_AT_A_TIME = threading.Lock()


def call_in_child(function: Callable[[Path], Result], path: Path) -> Result:
    """Raises ChildProcessError if the child dies. Only our own objects are pickled, never a user's bytes."""
    with _ONE_AT_A_TIME:
        child = _child()
        assert child.stdin
        assert child.stdout
        try:
            pickle.dump((function, path.absolute()), child.stdin)
            child.stdin.flush()
            answer: Result | Exception = pickle.load(child.stdout)
        except BaseException as error:  # after an interruption too, or the next call would get this one's answer
            _child.cache_clear()
            child.kill()
            child.wait()
            if isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                raise ChildProcessError from error
            raise
    if isinstance(answer, Exception):
        raise answer
    return answer


@cache
def _child() -> subprocess.Popen[bytes]:
    """The child, which ends when its input closes. `multiprocessing` would run the user's script again."""
    return subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        function, path = pickle.load(sys.stdin.buffer)
        try:
            answer = function(path)
        except Exception as error:
            answer = error
        pickle.dump(answer, answers)
        answers.flush()
        del answer


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    _serve()
