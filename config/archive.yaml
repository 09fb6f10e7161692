# The paper's tables on a laptop, from the per-unit scores in its authors' public archive.
# No model runs. docs/regenerate.md says which tables that gives.
name: archive
from_archive: true

archive:
  vectors: false  # With true, disambiguation is computed anew from their vectors: 12 GB more.
  # local_copy: downloads/doc2lora-results.tar.zst
