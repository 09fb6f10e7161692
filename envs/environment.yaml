# For sites whose Python comes from conda. In a checkout:
#
#   conda env create --file envs/environment.yaml && conda activate doc2lora-lab
#
# The libraries come from PyPI, in the versions that were tested. Paths start at this file's folder.
name: doc2lora-lab
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - ..[quantize]
