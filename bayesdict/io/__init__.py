"""Reading people's own files.

A format's reader only finds the cells. ``cells`` then says which are numbers and which are gaps,
``roles`` says which column is what, and ``dataset`` puts them together:

    delimited, xlsx  →  rows  →  header, layout  ┐
    matlab, npz  →  variables                    ├→  cells  →  table  →  roles  →  dataset
    arff, libsvm, frames                         ┘
"""

from bayesdict.io.dataset import Dataset
from bayesdict.io.reading import read_dataset

__all__ = ["Dataset", "read_dataset"]
