from basketry.reading.layouts.in_memory import *  # noqa: F403
