# The default run: real papers and small real models, on two CPU cores.
# Its numbers say nothing about the paper's models. docs/configuration.md lists every key.
name: demo
max_tokens: 128

corpora:
  motor_learning:
    label: Motor learning
    source: {kind: motor_learning}
    anchors: [2018, 2021, 2023]
    topics: journal
    min_topic_size: 50
    shards: 8

spaces:
  d2l_small:
    label: D2L-small
    kind: d2l
  minilm:
    label: MiniLM
    kind: sentence_transformer
    model: sentence-transformers/all-MiniLM-L6-v2
  e5:
    label: E5-small
    kind: sentence_transformer
    model: intfloat/e5-small-v2
    prompt: "query: "  # What its model card prescribes for symmetric tasks.

transform:
  steps: 200  # There are only about 4,500 tuples.

benchmarks:
  main: d2l_small
  baselines: [minilm, e5]
  controls:
    retrain_before: 2021
    retrain_spaces: [d2l_small]
    topic_split_year: 2021
    pooling_papers: 200
