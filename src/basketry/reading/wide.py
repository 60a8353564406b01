from basketry.reading.layouts.wide import *  # noqa: F403
