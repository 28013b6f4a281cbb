"""Sphinx settings."""

import sys
from importlib.metadata import version as installed_version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "_ext"))

project = "bayesdict"
release = installed_version("bayesdict")
extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.doctest",
    "sphinx.ext.napoleon",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",
    "matplotlib.sphinxext.plot_directive",
    "sphinx_copybutton",
    "book",
    "implementation",
    "api_entries",
    "notebooks",
    "players",
    "shared_sidebar",
    "slides",
    "student_edition",
]
exclude_patterns = ["_build"]
default_role = "math"
# Equations are numbered by chapter, as (2.3), so that a number means one thing on every page.
numfig = True

autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False

mathjax3_config = {
    "tex": {
        "macros": {
            "N": r"\mathcal{N}",
            "Gam": r"\operatorname{Gamma}",
            "Bet": r"\operatorname{Beta}",
            "Ber": r"\operatorname{Bernoulli}",
            "logit": r"\operatorname{logit}",
            "T": r"^{\mathsf{T}}",
            "rest": r"\text{rest}",
            "const": r"\text{const}",
            "half": r"\tfrac{1}{2}",
        }
    }
}

plot_formats = ["svg", "pdf"]
plot_rcparams, plot_apply_rcparams = {"savefig.bbox": "tight"}, True
plot_html_show_source_link = plot_html_show_formats = False

html_theme = "furo"
html_title = "bayesdict"
html_static_path = ["_static"]
html_css_files = ["custom.css", "player.css"]
html_js_files = ["fit.js"]
templates_path = ["_templates"]
html_show_copyright = html_copy_source = False
# Prompts and outputs are not copied.
copybutton_exclude = ".linenos, .gp, .go"
copybutton_selector = "div:not(.output) > div.highlight > pre"


latex_engine = "xelatex"
latex_documents = [("book", "bayesdict.tex", project, "The bayesdict developers", "manual", True)]
latex_domain_indices = False
latex_elements = {
    "papersize": "a4paper",
    "pointsize": "11pt",
    "extraclassoptions": "oneside,openany",
    "fncychap": "",
    "figure_align": "H",
    "printindex": "",
    "makeindex": "",
    "preamble": r"""
\setmonofont{DejaVu Sans Mono}[Scale=0.78]
\setcounter{secnumdepth}{0}
\setcounter{tocdepth}{0}
""",
}
