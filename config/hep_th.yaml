# arXiv hep-th, 1992-2003: a corpus with enough citations to test g_θ. docs/results.md has the scores.
# The two tables are made from SNAP's cit-HepTh and are not distributed here: papers with id, title,
# abstract, year, month, authors and journal; citations with citing and cited.
name: hep_th
max_tokens: 128

corpora:
  hep_th:
    label: hep-th
    source:
      kind: table
      papers: data/hep_th/papers.parquet
      citations: data/hep_th/citations.csv.gz
      attribution: >-
        arXiv hep-th, from the KDD Cup 2003 (Gehrke, Ginsparg and Kleinberg, 2003) and SNAP
        (Leskovec, Kleinberg and Faloutsos, 2005).
    anchors: [1996, 1999]
    min_topic_size: 200
    shards: 32
  arnetminer:
    label: ArnetMiner titles
    source:
      kind: s2and
      subset: arnetminer_titles
      folder: data/arnetminer_titles
      attribution: ArnetMiner's name disambiguation set, labelled by Jie Tang and colleagues.
    shards: 4

spaces:
  d2l_small: {label: D2L-small, kind: d2l}
  minilm:
    label: MiniLM
    kind: sentence_transformer
    model: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41

transform:
  steps: 1000
  epsilon: 1.0e-5  # So that every CPU trains the same g_θ.
