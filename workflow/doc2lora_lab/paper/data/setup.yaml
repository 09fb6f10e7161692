# The settings that a run is held against. They are those of config/paper.yaml, but kept apart from
# it, so that a change made in that file counts as a departure too. Paths and addresses play no part.
openalex: {snapshot: data/openalex}

corpora:
  economics:
    source:
      kind: openalex
      scimago: {files: data/scimago.csv, area: 'Economics, Econometrics and Finance'}
    anchors: [2008, 2012, 2016]
    topics: field
  psychology:
    source: {kind: openalex, scimago: {files: data/scimago.csv, area: Psychology}}
    anchors: [2008, 2012, 2016]
    topics: field
  physics:
    source:
      kind: aps
      metadata: data/aps/metadata.zip
      citations: data/aps/citations.zip
      pacs: data/aps/pacs.csv
      last_year: 2020
    topics: journal
  training_pool: {source: {kind: openalex_tuples}}
  zbmath: {source: {kind: s2and, subset: zbmath}}
  qian: {source: {kind: s2and, subset: qian}}
  arnetminer: {source: {kind: s2and, subset: arnetminer}}
  pubmed: {source: {kind: s2and, subset: pubmed}}
  kisti: {source: {kind: s2and, subset: kisti}}

spaces:
  d2l: {kind: d2l, checkpoint: qwen3, dtype: bfloat16}
  icae: {kind: icae, dtype: bfloat16}
  sbert:
    kind: sentence_transformer
    model: sentence-transformers/all-mpnet-base-v2
    dtype: float32
  gte: {kind: sentence_transformer, model: alibaba-nlp-community/gte-large-en-v1.5}
  embeddinggemma:
    kind: sentence_transformer
    model: google/embeddinggemma-300m
    prompt_name: document
    max_tokens: 512
  instructor:
    kind: sentence_transformer
    model: hkunlp/instructor-large
    prompt: 'Represent the scientific paper abstract for retrieval: '
    pool_prompt: false
  specter2: {kind: specter2}
  specter:
    kind: sentence_transformer
    model: allenai/specter
    pooling: cls
    prefer_corpus_vectors: true
    dtype: float32
  d2l_gemma: {kind: d2l, checkpoint: gemma2, dtype: bfloat16}
  d2l_mistral: {kind: d2l, checkpoint: mistral, dtype: bfloat16}
  t2l: {kind: t2l, stage: task, dtype: bfloat16}
  t2l_encoder: {kind: t2l, stage: encoder, dtype: bfloat16}
  t2l_factors: {kind: t2l, stage: factors, dtype: bfloat16}
  vec2text: {kind: vec2text}
  actpatch: {kind: actpatch, model: Qwen/Qwen3-4B-Instruct-2507, layer: 15, dtype: bfloat16}

reference_space: sbert
scorer: sbert

methods:
  d2l: {kind: space, space: d2l}
  icae:
    kind: space
    space: icae
    experiments:
      labeling:
        template: 'Title: {title}. Abstract: {abstract}'
        abstract_chars: 1200
        max_new_tokens: 28
        cleanup: sentence
        max_chars: 70
      walk: {max_new_tokens: 28, cleanup: sentence, max_chars: 70}
  in_context:
    kind: in_context
    chat: {kind: local, model: Qwen/Qwen3-4B-Instruct-2507, dtype: bfloat16}
    experiments: {labeling: {members: 20, pick: central, abstract_chars: 600, one_line: true}}
  keyllm:
    kind: keyllm
    chat: {kind: endpoint, url: 'https://openrouter.ai/api/v1', model: minimax/minimax-m3}
    pick: central
  bertopic: {kind: bertopic}
  vec2text:
    kind: space
    space: vec2text
    cleanup: none
    experiments: {labeling: {norm: unit}, walk: {max_chars: 90}}
  t2l: {kind: space, space: t2l, experiments: {labeling: {max_new_tokens: 24}}}
  t2l_encoder: {kind: space, space: t2l_encoder, experiments: {labeling: {max_new_tokens: 24}}}
  t2l_factors: {kind: space, space: t2l_factors, experiments: {labeling: {max_new_tokens: 24}}}
  actpatch: {kind: space, space: actpatch}
  d2l_mistral: {kind: space, space: d2l_mistral}

labeling:
  corpus: physics
  hierarchy: pacs
  methods: [d2l, icae, in_context, keyllm, bertopic, vec2text, t2l]
  unjudged: [t2l_encoder, t2l_factors]

judges:
  glm: &judge {kind: endpoint, url: 'https://openrouter.ai/api/v1', model: z-ai/glm-5.3-flash}
  gemini: {<<: *judge, model: google/gemini-3.8-flash}
  gpt: {<<: *judge, model: openai/gpt-5.6-luna}
  muse: {<<: *judge, model: meta/muse-spark-1.3}
  mistral: {<<: *judge, model: mistralai/mistral-medium-3.1}

walk: {methods: [d2l, icae, vec2text], table: vec2text}
mixing:
  methods: [d2l, icae, in_context, t2l]
  unplotted: [t2l_encoder, t2l_factors]
  pairs: {scheme: pacs, prefix: 5, example: [10.1103/PhysRevA.45.6056, 10.1103/PhysRevA.54.1098]}
prompts: {method: d2l, curve_methods: [d2l, in_context, icae]}
actpatch: {method: d2l, baseline: actpatch}
recipes: {method: d2l_mistral}
transform: {corpus: training_pool}
benchmarks:
  main: d2l
  baselines: [sbert, gte, embeddinggemma, instructor, specter2]
  rivals: [icae]
  base_models: [d2l_gemma, d2l_mistral]
  disambiguation: {replace: {specter2: specter}}
  controls: {retrain_spaces: [d2l, sbert], topic_split_year: 2016}

appendix:
  corpora:
    physics: {anchors: [2000, 2008]}
  spaces:
    specter2: {template: "Title: {title}\nAbstract: {abstract}"}
  benchmarks:
    controls: {retrain_before: 2019}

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
    specter2: {adapter: null}
    specter: {template: "{title}[SEP]{abstract}"}
  benchmarks:
    controls: {retrain_before: 2018}
  transform:
    batch_size_by_space: {icae: 128}
  mixing:
    pairs: {far_prefix: 1}
  methods:
    d2l:
      experiments:
        mixing: &keyword_prefix {keywords: 14, max_tokens: 512}
        actpatch: {prompt: &write_it The following is a scientific abstract. Write it.}
    icae:
      experiments:
        labeling: {members: 8, pick: central}
        mixing: *keyword_prefix
    keyllm: {max_chars: 80}
    vec2text:
      experiments:
        labeling: {members: 20, pick: central}
    t2l:
      experiments:
        labeling: &open_prompt
          prompt: >-
            Name the research field common to all these documents, as a concise noun phrase (two
            to five words). Be as specific as the shared content allows. Output only the phrase,
            nothing else.
        mixing: &t2l_mixing {prompt: *write_it, max_new_tokens: 64}
    t2l_encoder: {experiments: {labeling: *open_prompt, mixing: *t2l_mixing}}
    t2l_factors: {experiments: {labeling: *open_prompt, mixing: *t2l_mixing}}
