"""Print pip requirements: what users install at its lower bound, and the tools of the tests."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for_users = [extras[name] for name in extras if name not in ("test", "lint", "docs")]
for requirements in (project["dependencies"], *for_users):
    print("\n".join(requirements).replace(">=", "=="))
# atlas-ftag-tools, which writes the files of one test, needs a newer NumPy than hepfit does.
print("\n".join(one for one in extras["test"] if not one.startswith(("hepfit", "atlas-ftag"))))
