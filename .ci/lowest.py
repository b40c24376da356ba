"""Print pip constraints that pin what users install to its lower bound."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for_users = [extras[name] for name in extras if name not in ("test", "lint", "docs")]
for requirements in (project["dependencies"], *for_users):
    print("\n".join(requirements).replace(">=", "=="))
