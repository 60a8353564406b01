from basketry.reading.formats.json_lines import *  # noqa: F403
