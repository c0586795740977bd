"""Every Python that scripts/test-windows starts imports this first.

Wine is too slow and too uneven for a hook's deadline, so hooks get ten times as long, unless a test wants the real one.
"""

import os
import sys

if "hook" in sys.orig_argv and "TEST_REAL_DEADLINE" not in os.environ:
    from notewell.clients import deadline, hook

    deadline.SECONDS *= 10
    hook._DAEMON_SECONDS *= 10
    hook._CHAT_SECONDS *= 10
