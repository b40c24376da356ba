"""YAML with line numbers: loading a config and checking it against a schema."""
