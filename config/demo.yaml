# The default run: real papers and small real models, on two CPU cores.
# Its numbers say nothing about the paper's models. config/README.md lists every key.
# The rivals' and the judge's settings were chosen on other papers, with `python -m bench.baselines`.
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
    jobs: 2

spaces:
  d2l_small:
    label: D2L-small
    kind: d2l
  minilm:
    label: MiniLM
    kind: sentence_transformer
    model: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  tfidf:
    label: TF-IDF
    kind: tfidf
    fit_on: motor_learning
    max_tokens: 90  # Words: about as much as the others read.
  sbert:
    label: SBERT
    kind: sentence_transformer
    model: sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130
  actpatch:
    label: ActPatch (unpooled)
    kind: actpatch
    model: HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac
    # On so small a model, the paper's mean state decodes to nothing, as the sweep shows.
    # This keeps the states of a text's first 24 tokens apart.
    pooling: none
    slots: 24
    layer: 4

reference_space: minilm
scorer: sbert

methods:
  d2l_small: {kind: space, space: d2l_small}
  in_context:
    label: In-context (excerpts)
    kind: in_context
    chat: &base_model
      kind: local
      model: HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac
    # So small a model ignores weights that it is told. It gets that share of each text instead.
    blend_message: "{share_a}\n\n{share_b}\n\n{prompt}"
    experiments:
      mixing: {abstract_chars: 400}
      labeling:
        members: 3
        pick: central
        abstract_chars: 200
        one_line: true
        # It repeats the question first, so it gets the room and clean-up that ICAE does.
        max_new_tokens: 28
        cleanup: sentence
        prompt: >-
          In 2 to 4 words, name the specific topic that all of these documents are about.
          Reply with only the topic name.
  keyllm:
    label: KeyLLM
    kind: keyllm
    chat: *base_model
    pick: central
    # The library's prompt without its "<keywords>", to which this model answers in HTML.
    prompt: |-
      [DOCUMENT]

      Extract the keywords that best describe the topic of the text, separated by commas.
    cleanup: sentence
    abstract_chars: 300
    max_new_tokens: 24
  bertopic: {label: BERTopic, kind: bertopic}
  actpatch:
    kind: space
    space: actpatch
    # The mean of several papers' states would mix unrelated tokens.
    experiments: {labeling: {members: 1, pick: central, cleanup: sentence}}

labeling:
  methods: [d2l_small, in_context, keyllm, bertopic]
  members: {sample: 16}
  control: {draws: 1, titles: 6, test_judges: true}
  pacs_round_robin: true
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
      - name: Brain regions
        children: [Cerebellum, Motor cortex]
      - name: Brain stimulation
        children:
          - name: Transcranial direct current stimulation
            topics: [transcranial direct current stimulation, tDCS]
          - name: Transcranial magnetic stimulation
            topics: [transcranial magnetic stimulation, TMS]
      - name: Neuroimaging
        children:
          - {name: Electroencephalography, topics: [electroencephalography, EEG]}
          - name: Functional magnetic resonance imaging
            topics: [functional magnetic resonance imaging, fMRI]
      - name: Age groups
        children: [Aging, Children]
      - name: Posture and locomotion
        children: [Gait, Balance]
      - name: Everyday habits
        children: [Sleep, Exercise]
      - name: Rehabilitation technology
        children: [Virtual reality, Robotics]

mixing:
  methods: [d2l_small, in_context]
  # Chosen for distance, as in the authors' code: random papers of one narrow field are much alike.
  pairs: {count: 5, scheme: keyword, selection: distant}
  weights: 5
  max_new_tokens: 40

prompts:
  method: d2l_small
  midpoints: {pairs: 5, max_new_tokens: 32}
  curve_methods: [d2l_small]
  curve_pairs: 3

actpatch:
  method: d2l_small
  baseline: actpatch
  max_new_tokens: 32
  # No keyword is the first of many papers.
  identification: {papers: 30, distractors: 49, shared: true, subfields: {scheme: journal}}
  sweep: {papers: 6, layers: [4, 12], slots: [8], pooling: [mean, none]}

recipes: {method: d2l_small, max_new_tokens: 64}

judges:
  mpnet:
    label: MPNet
    kind: similarity
    model: sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130
    thresholds: [0.15, 0.31]

judging:
  discipline: movement science

transform:
  steps: 40  # About twelve passes over the 800 tuples.
  epsilon: 1.0e-5  # So that every CPU trains the same g_θ.

benchmarks:
  main: d2l_small
  baselines: [minilm, tfidf]
  seeds: 5
  controls:
    retrain_before: 2023
    retrain_spaces: [d2l_small]
    min_early_tuples: 100  # There are about 200.
    topic_split_year: 2021
    pooling_papers: 60
