"""Where runs keep their files, relative to the working directory."""

from pathlib import Path

from doc2lora_lab.store.artefacts import Store

RESULTS = "results"
DOWNLOADS = f"{RESULTS}/downloads"
STORE = Store(Path(RESULTS, "store"))
"""Shared by all the runs beside it."""
