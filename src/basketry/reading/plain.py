from basketry.reading.layouts.basket_text import *  # noqa: F403
