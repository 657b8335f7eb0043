"""Bundled data, and readers for the field's file formats."""

from lrabstain.datasets.bundled import load
from lrabstain.datasets.files import read
from lrabstain.datasets.record import Dataset

__all__ = ["Dataset", "load", "read"]
