"""The version of the package. To look it up in its metadata would slow every question."""

VERSION = "0.2.0"
