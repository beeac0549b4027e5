"""Files, data frames and formulas, turned into named rows."""
