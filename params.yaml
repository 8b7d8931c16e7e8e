# Every setting, with its default. docs/settings.md explains them.

# What `dvc repro` and a bare `snakemake` build: {model}_{dataset}[_{variant}].
targets: [kemff_rest14]

language: en              # en or zh

corpus:
  dev_fraction: 0.1       # of the training sentences, where a data set has no dev split
  split_seed: 0

parse:
  dependency: builtin     # builtin, stanza, spacy, corenlp or aparn
  amr: builtin            # builtin, aparn or an aligned PENMAN file
  model: null             # for stanza, spacy or corenlp; null: the language's default
  weights: null           # for builtin; null: those in the package

knowledge:
  # wordnet, sentiwordnet, senticnet, babelsenticnet or a file of triples, or a list of them.
  # The controls random and shuffled stand alone or in the list.
  source: wordnet
  lexicon: vader          # vader, sentiwordnet, senticnet, babelsenticnet, a file or none
  alignment: word         # word or vocabulary
  distmult:
    dimensions: 200
    epochs: 4
    batch_size: 8192
    negatives: 256
    learning_rate: 0.03
    held_out: 1000        # triples kept back to score link prediction
    seed: 0

encoder:
  name: FacebookAI/roberta-base   # a Hugging Face name or a folder
  revision: null                  # a commit; null takes the newest on first use

features:
  input: sentence         # sentence: once for all its aspects; pair: once for each aspect

kemff:
  syntax: true
  semantics: true
  knowledge: true
  infusion: true          # also add knowledge to the encoder's input
  axial_attention: true
  fusion: concat          # concat or mean
  gcn_layers: 2
  heads: 8
  dropout: 0.1

plain:
  dropout: 0.1

train:
  seeds: [1]
  epochs: 6
  batch_size: 16          # sentences, or pairs
  optimizer: adamw        # adamw, or adam with weight_decay as an L2 term in the loss
  learning_rate: 3.0e-5
  head_learning_rate: null   # for the layers outside the encoder; null: the same
  schedule: linear        # linear or constant, after the warm-up
  warmup: 0.1
  weight_decay: 0.01
  clip_norm: 1.0          # null: no clipping
  freeze_embeddings: true
  hide_rate: 0.25         # the share of the lexicon's words that is hidden from the encoder
  hide_fallback: vader    # whose words are hidden if knowledge.lexicon is none
  device: auto            # auto, cpu or cuda
  precision: auto         # auto (bf16 where it is native), bf16 or fp32

# For results/parser_retrained.json.
parser_training:
  encoder: {name: sentence-transformers/all-MiniLM-L6-v2, revision: null}
  seed: 1
  recipe:
    epochs: 12
    batch_size: 48
    optimizer: adamw
    learning_rate: 2.0e-4
    head_learning_rate: 1.0e-3
    schedule: linear
    warmup: 0.05
    weight_decay: 0.05
    clip_norm: 1.0
    device: auto
    precision: auto

# What replaces the settings above for a language.
languages:
  zh:
    parse: {dependency: corenlp, amr: none}
    knowledge: {source: babelsenticnet, lexicon: babelsenticnet}
    encoder: {name: google-bert/bert-base-chinese, revision: null}
    kemff: {axial_attention: false}   # there is no Chinese AMR parser
    train: {hide_fallback: babelsenticnet}

# Add your own data here, for results/{model}_mine.json. Its `settings` replace those above.
#   mine: {train: my/train.csv, test: my/test.csv, settings: {language: en}}
datasets:
  sample:
    settings:
      train: {learning_rate: 5.0e-5}    # it has few steps to learn in

# Named overlays on the settings above. Several can follow one another: kemff_lap14_paper_no-syntax.
variants:
  paper:
    parse: {dependency: aparn, amr: aparn}
    knowledge: {lexicon: none, alignment: vocabulary}
    features: {input: pair}
    kemff: {infusion: false}
    train:
      epochs: 6
      batch_size: 16
      optimizer: adam
      learning_rate: 1.0e-5
      head_learning_rate: null
      schedule: constant
      warmup: 0
      weight_decay: 1.0e-5
      clip_norm: null
      freeze_embeddings: false
      hide_rate: 0
  no-syntax: {kemff: {syntax: false}}
  no-semantics: {kemff: {semantics: false}}
  no-knowledge: {kemff: {knowledge: false}}
  only-syntax: {kemff: {semantics: false, knowledge: false}}
  only-semantics: {kemff: {syntax: false, knowledge: false}}
  only-knowledge: {kemff: {syntax: false, semantics: false}}
  no-axial: {kemff: {axial_attention: false}}
  mean-fusion: {kemff: {fusion: mean}}
  gcn1: {kemff: {gcn_layers: 1}}
  gcn3: {kemff: {gcn_layers: 3}}
  sentiwordnet: {knowledge: {source: sentiwordnet}}
  senticnet: {knowledge: {source: senticnet}}
  random: {knowledge: {source: random}}
  shuffled: {knowledge: {source: shuffled}}
  vocabulary: {knowledge: {alignment: vocabulary}}
  senticnet-lexicon: {knowledge: {lexicon: senticnet}}
  no-infusion: {kemff: {infusion: false}, train: {hide_rate: 0}}
  quick: {train: {epochs: 4, batch_size: 32, learning_rate: 5.0e-5}}
  seeds3: {train: {seeds: [1, 2, 3]}}
