from basketry.reading.formats.workbooks import *  # noqa: F403
