"""The output folder: storing, loading, exports, the report, and comparing runs."""
