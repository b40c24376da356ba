"""What all parts share: results, errors, tables, variables and sums."""
