# The released Qwen3 hypernetwork on open data, on one GPU of 24 GB. It needs no licence, snapshot
# or key, only this package's extra `quantize`. docs/regenerate.md says what it shows.
name: pilot
protocol: as_published

archive:
  transforms: {d2l: qwen3}  # The authors' g_θ, so none is trained and their pool is skipped.
  compare: {d2l: qwen3, sbert: sbert, instructor: instructor}
  vectors: false  # With true, our S2AND vectors are set beside theirs: a download of 12 GB.

skip: [training_pool]
transform: {corpus: training_pool}

corpora:
  zbmath:
    label: zbMATH
    source: {kind: s2and, subset: zbmath}
    template: &s2and_text "{title}. {abstract}"
    published_counts: {signatures: 15181}
  qian:
    label: QIAN
    source: {kind: s2and, subset: qian}
    template: *s2and_text
    published_counts: {signatures: 6542}
  arnetminer:
    label: ArnetMiner
    source: {kind: s2and, subset: arnetminer}
    template: *s2and_text
    published_counts: {signatures: 7144}
  pubmed:
    label: PubMed
    source: {kind: s2and, subset: pubmed}
    template: *s2and_text
    published_counts: {signatures: 2871}
  kisti:
    label: KISTI
    source: {kind: s2and, subset: kisti}
    template: *s2and_text
    published_counts: {signatures: 40383}
  motor_learning:  # Labelled and mixed, in place of the paper's Physics.
    label: Motor learning
    source: {kind: motor_learning}
    tasks: []
  training_pool:
    label: OpenAlex training pool
    source: {kind: openalex_tuples}

# EmbeddingGemma is left out, because it is gated.
spaces:
  d2l:
    label: D2L
    kind: d2l
    checkpoint: qwen3
    dtype: bfloat16
    max_tokens_by_corpus: {zbmath: 512, qian: 512, arnetminer: 512, pubmed: 512, kisti: 512}
  sbert:
    label: SBERT
    kind: sentence_transformer
    model: sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130
    dtype: float32
  gte: {label: GTE, kind: sentence_transformer, model: alibaba-nlp-community/gte-large-en-v1.5}
  instructor:
    label: Instructor
    kind: sentence_transformer
    model: hkunlp/instructor-large@54e5ffb8d484de506e59443b07dc819fb15c7233
    prompt: "Represent the scientific paper abstract for retrieval: "
    pool_prompt: false
  specter2: {label: SPECTER2, kind: specter2, adapter: null}  # Only the name of SPECTER's column.
  specter:
    label: SPECTER
    kind: sentence_transformer
    model: allenai/specter
    pooling: cls
    prefer_corpus_vectors: true  # S2AND is distributed with them.
    dtype: float32

benchmarks:
  main: d2l
  baselines: [sbert, gte, instructor, specter2]
  disambiguation:
    replace: {specter2: specter}

reference_space: sbert
scorer: sbert

methods:
  d2l: {kind: space, space: d2l}
  in_context:
    label: In-context
    kind: in_context
    chat: &base_model
      kind: local
      model: Qwen/Qwen3-4B-Instruct-2507@cdbee75f17c01a7cc42f958dc650907174af0554
      dtype: bfloat16
    experiments:
      labeling: {members: 20, pick: central, abstract_chars: 600, one_line: true}
  keyllm: {label: KeyLLM, kind: keyllm, chat: *base_model, pick: central}
  bertopic: {label: BERTopic, kind: bertopic}

labeling:
  corpus: motor_learning
  methods: [d2l, in_context, keyllm, bertopic]
  control: {test_judges: true}
  hierarchy:
    scheme: keyword
    root: Motor learning
    levels: [theme, keyword]
    note: The keywords are the articles' own; their grouping into themes is model-written.
    nodes:
      - name: Neurological disorders
        children:
          - Stroke
          - {name: Parkinson's disease, topics: [Parkinson's disease, Parkinson’s disease]}
          - Cerebral palsy
          - Multiple sclerosis
      - name: Brain regions
        children: [Cerebellum, Motor cortex, Striatum, Hippocampus]
      - name: Brain stimulation and imaging
        children:
          - name: Transcranial direct current stimulation
            topics: [transcranial direct current stimulation, tDCS]
          - name: Transcranial magnetic stimulation
            topics: [transcranial magnetic stimulation, TMS]
          - {name: Electroencephalography, topics: [electroencephalography, EEG]}
          - name: Functional magnetic resonance imaging
            topics: [functional magnetic resonance imaging, fMRI]
      - name: Everyday behaviour and health
        children: [Sleep, Gait, Exercise, Aging]

mixing:
  methods: [d2l, in_context]
  pairs: {scheme: keyword}

prompts:
  method: d2l
  curve_methods: [d2l, in_context]

judges:
  qwen3: {<<: *base_model, label: Qwen3-4B}  # It also writes all the labels but BERTopic's.
  flan_t5:
    label: Flan-T5-base
    kind: logits
    model: google/flan-t5-base@7bcac572ce56db69c1ea7c8af255c5d7c9672fc2

judging:
  discipline: movement science
