"""The manual as a site:  pip install '.[docs]' && sphinx-build -W docs site"""

import re
import shutil
from pathlib import Path

import hepfit

HERE = Path(__file__).parent

project = "hepfit"
release = hepfit.__version__
root_doc = "README"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
html_theme = "furo"
html_title = "hepfit"
html_show_copyright = False
myst_enable_extensions = ["dollarmath", "html_image"]  # notebooks have formulas
myst_heading_anchors = 4
autodoc_typehints = "none"
napoleon_use_ivar = True
default_role = "any"  # `Fit` in a docstring is a link
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600

# Sphinx reads only what lies in this folder.
shutil.rmtree(HERE / "notebooks", ignore_errors=True)
shutil.copytree(HERE.parent / "examples", HERE / "notebooks", ignore=shutil.ignore_patterns(".*"))


def add_navigation(app, page, source):
    """The side bar follows the contents page, which stays plain Markdown."""
    source[0] = re.sub(r"\((\.\./)+examples/(\w+\.ipynb)", r"(/notebooks/\2", source[0])
    if page == root_doc:
        for title, section in re.findall(r"(?ms)^## (.*?)$(.*?)(?=^## |\Z)", source[0]):
            pages = "\n".join(re.findall(r"(?m)^- \[.*?\]\((.*?)\)", section))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {title}\n\n{pages}\n```\n"


def add_index(app, error):
    if not error:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("build-finished", add_index)
