from basketry.reading.formats.tokens import *  # noqa: F403
