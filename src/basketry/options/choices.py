"""The names that options accept."""

LAYOUTS = ("lines", "baskets", "spmf", "matrix", "table")
DATE_ORDERS = ("dmy", "mdy")
FORMATS = ("parquet", "csv", "jsonl", "xlsx", "fimi", "spmf")
ITEMSET_VERBS = ("closed", "frequent", "maximal", "generators", "share")

BASES = ("all", "closed", "minimal")
BASELINES = ("basket_size", "independence")
CORRECTIONS = ("bonferroni", "holm", "fdr", "none")

USUAL_MEASURES = ("count", "support", "confidence", "lift")
CHANCE_MEASURES = ("expected_count", "affinity", "customers", "p_value", "adjusted_p_value")
VALUE_MEASURES = ("value", "share", "expected_value", "opportunity")
MEASURES = (
    *USUAL_MEASURES,
    "antecedent_count",
    "consequent_count",
    "antecedent_support",
    "consequent_support",
    "leverage",
    "conviction",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
    "representativity",
    "odds_ratio",
    "phi",
    "cosine",
    "imbalance_ratio",
    "log_likelihood",
    "missed_count",
    *CHANCE_MEASURES,
    *VALUE_MEASURES,
)
PARTNER_RANKINGS = ("smoothed_confidence", "log_likelihood", "count", "confidence", "lift")
