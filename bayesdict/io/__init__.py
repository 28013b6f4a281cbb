"""Reading people's own files.

Every format becomes a ``table.Table`` of columns, and ``assembly`` makes the data set of that:

    delimited, xlsx  →  rows  →  header, layout  →  table
    matlab  →  npz  →  variables                 →  table
    arff, libsvm                                 →  table
"""

from bayesdict.io.dataset import Dataset
from bayesdict.io.reading import read_dataset

__all__ = ["Dataset", "read_dataset"]
