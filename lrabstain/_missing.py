"""What statistics programs and spreadsheets write for a missing number."""

MISSING = frozenset(
    ["", "?", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"]
)
