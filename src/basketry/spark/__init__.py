"""The verbs on Spark: a Spark DataFrame goes in, and one with the usual columns comes out.

The session may be a classic one or one of Spark Connect. The options are those of the verbs of the
same names, but `where` is Spark's SQL, and `memory` is that of one task (2GB).
"""

from basketry.errors import optional

for _library in "pyspark", "pyarrow", "pandas":
    optional(_library, extra="spark")

from basketry.spark.verbs import (  # noqa: E402
    closed,
    count,
    frequent,
    generators,
    maximal,
    rules,
    share_frequent,
)

__all__ = ["closed", "count", "frequent", "generators", "maximal", "rules", "share_frequent"]
