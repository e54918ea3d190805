"""A script that sends one notice. Its input is a title, and after that line the message.

It exits with 1 if the notice was refused, 3 for an address of no known form and 4 without Apprise.
With `--check`, it sends nothing.
"""

import faulthandler
import os
import sys

_LONGEST_S = 120


def main() -> int:
    faulthandler.dump_traceback_later(_LONGEST_S, exit=True)  # A service may never answer.
    try:
        import apprise
    except ImportError:
        return 4
    services = apprise.Apprise()
    if not services.add(os.environ["NEXTFIELD_NOTIFY"].strip().strip("\"'")):
        return 3
    if "--check" in sys.argv:
        return 0
    title, _, message = sys.stdin.buffer.read().decode().partition("\n")
    sent = services.notify(message, title, body_format=apprise.NotifyFormat.TEXT)
    return 0 if sent else 1


if __name__ == "__main__":
    sys.exit(main())
