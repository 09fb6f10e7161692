"""pdfLaTeX, and the text of what it makes."""

import os
import shutil
import subprocess

import pytest


def program(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def pages_of(pdf):
    """Each on one line."""
    text = subprocess.check_output([program("pdftotext"), "-layout", pdf, "-"], text=True)
    return [" ".join(page.replace("’", "'").split()) for page in text.split("\f")[:-1]]
