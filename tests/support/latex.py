"""The text of what pdfLaTeX makes."""

import subprocess

from support.browser import program


def pages_of(pdf):
    """Each on one line."""
    text = subprocess.check_output([program("pdftotext"), "-layout", pdf, "-"], text=True)
    return [" ".join(page.replace("’", "'").split()) for page in text.split("\f")[:-1]]
