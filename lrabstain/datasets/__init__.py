"""Bundled data, and readers for the field's file formats."""

from lrabstain.datasets.bundled import load
from lrabstain.datasets.files import read
from lrabstain.datasets.matlab import LabelDistributions, read_label_distributions
from lrabstain.datasets.new_rows import read_features
from lrabstain.datasets.record import Dataset
from lrabstain.datasets.source import FormatError

__all__ = [
    "Dataset",
    "FormatError",
    "LabelDistributions",
    "load",
    "read",
    "read_features",
    "read_label_distributions",
]
