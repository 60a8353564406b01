from basketry.reading.formats.delimited import *  # noqa: F403
