# The paper's corpora, models and settings. It needs GPUs, and the raw files named here:
# docs/openalex-aps.md says how to get them. Leave out what you lack, such as APS, with
#   --config skip=physics
name: paper
protocol: as_published  # `--config protocol=appendix` follows the paper's text instead.

openalex:
  snapshot: data/openalex
  jobs: 32

corpora:
  economics:
    label: Economics
    source:
      kind: openalex
      scimago: {files: data/scimago.csv, area: "Economics, Econometrics and Finance"}
    anchors: [2008, 2012, 2016]
    topics: field
    shards: 256
    jobs: 8
    published_counts: {eligible: 565475}
  psychology:
    label: Psychology
    source:
      kind: openalex
      scimago: {files: data/scimago.csv, area: Psychology}
    anchors: [2008, 2012, 2016]
    topics: field
    shards: 256
    jobs: 8
    published_counts: {eligible: 986800}
  physics:
    label: Physics
    source:
      kind: aps
      metadata: data/aps/metadata.zip
      citations: data/aps/citations.zip
      pacs: data/aps/pacs.csv
      last_year: 2020
    topics: journal
    shards: 256
    jobs: 8
    published_counts: {papers: 644022, eligible: 644022, first_year: 1893, last_year: 2020}
  training_pool:
    label: OpenAlex training pool
    source: {kind: openalex_tuples}
    shards: 128
    jobs: 2
    published_counts: {papers: 167111}
  zbmath: {label: zbMATH, source: {kind: s2and, subset: zbmath}, published_counts: {signatures: 15181}}
  qian: {label: QIAN, source: {kind: s2and, subset: qian}, published_counts: {signatures: 6542}}
  arnetminer: {label: ArnetMiner, source: {kind: s2and, subset: arnetminer}, published_counts: {signatures: 7144}}
  pubmed: {label: PubMed, source: {kind: s2and, subset: pubmed}, published_counts: {signatures: 2871}}
  kisti: {label: KISTI, source: {kind: s2and, subset: kisti}, published_counts: {signatures: 40383}}

spaces:
  d2l: {label: D2L, kind: d2l, checkpoint: qwen3, dtype: bfloat16}
  icae: {label: ICAE, kind: icae, dtype: bfloat16}
  sbert:
    label: SBERT
    kind: sentence_transformer
    model: sentence-transformers/all-mpnet-base-v2
    dtype: float32
  gte:
    label: GTE
    kind: sentence_transformer
    model: alibaba-nlp-community/gte-large-en-v1.5
    dtype: float32
  embeddinggemma:  # Gated: accept its licence, then run `hf auth login`.
    label: EmbeddingGemma
    kind: sentence_transformer
    model: google/embeddinggemma-300m
    prompt_name: document
    max_tokens: 512
    dtype: float32
  instructor:
    label: Instructor
    kind: sentence_transformer
    model: hkunlp/instructor-large
    prompt: "Represent the scientific paper abstract for retrieval: "
    pool_prompt: false
    dtype: float32
  specter2: {label: SPECTER2, kind: specter2}
  specter:
    label: SPECTER
    kind: sentence_transformer
    model: allenai/specter
    pooling: cls
    template: "{title}[SEP]{abstract}"
    prefer_corpus_vectors: true  # S2AND is distributed with them.
    dtype: float32
  d2l_gemma: {label: D2L-Gemma, kind: d2l, checkpoint: gemma2, dtype: bfloat16}  # Gated too.
  d2l_mistral: {label: D2L-Mistral, kind: d2l, checkpoint: mistral, dtype: bfloat16}

transform:
  corpus: training_pool

benchmarks:
  main: d2l
  baselines: [sbert, gte, embeddinggemma, instructor, specter2]
  rivals: [icae]
  base_models: [d2l_gemma, d2l_mistral]
  disambiguation:
    replace: {specter2: specter}
  controls:
    retrain_spaces: [d2l, sbert]
    topic_split_year: 2016
    retrain_before: 2018

# Where the authors' code departs from their text. Each block holds under its own protocol,
# beneath anything set above or in a later config file. docs/protocols.md gives the reasons.
appendix:
  corpora:
    physics: {anchors: [2000, 2008]}

as_published:
  corpora:
    physics:
      anchors: [2000, 2004, 2008]
      benchmarked: {with_topic: pacs, min_abstract: 300}
    zbmath: &s2and_text {template: "{title}. {abstract}"}
    qian: *s2and_text
    arnetminer: *s2and_text
    pubmed: *s2and_text
    kisti: *s2and_text
  spaces:
    d2l: &d2l_limits
      max_tokens_by_corpus:
        {economics: 768, psychology: 768, training_pool: 512,
         zbmath: 512, qian: 512, arnetminer: 512, pubmed: 512, kisti: 512}
    d2l_gemma: *d2l_limits
    d2l_mistral: *d2l_limits
    sbert: {template: "{abstract}"}
    specter2: {adapter: null}  # Their environment lacks the library that loads it.
  transform:
    batch_size_by_space: {icae: 128}
