# Every setting, with its default. docs/settings.md explains them.

# What `dvc repro` and a bare `snakemake` build: {model}_{dataset}[_{variant}].
targets: [kemff_tiny]

language: en              # en or zh

corpus:
  dev_fraction: 0.1       # of the training sentences, where a data set has no dev split
  split_seed: 0
  clean: true             # of whole reviews: markup, advertisements, duplicates, letter and number forms
  test: true              # false: score on dev alone, as when choosing settings
  extra: []               # published data sets to learn from first, less every test sentence

parse:
  dependency: builtin     # builtin, stanza, spacy, corenlp or aparn
  amr: builtin            # builtin, aparn or an aligned PENMAN file
  model: null             # for stanza, spacy or corenlp; null: the language's default
  weights: null           # for builtin; null: those in the package

knowledge:
  # wordnet, sentiwordnet, senticnet, babelsenticnet or a file of triples, or a list of them.
  # The controls random and shuffled stand alone or in the list.
  source: triples.csv            # null: the model's own, under model_defaults
  lexicon: lexicon.csv          # vader, sentiwordnet, senticnet, babelsenticnet, dutir, a file or none
  alignment: word         # word or vocabulary
  distmult:
    dimensions: 8
    epochs: 4
    batch_size: 8192
    negatives: 8
    learning_rate: 0.03
    held_out: 1000        # triples kept back to score link prediction
    seed: 0

encoder:
  name: encoder   # a Hugging Face name, a folder, a kabsa model or a GloVe file
  revision: null                  # a commit; null takes the newest on first use

features:
  input: sentence         # sentence: once for all its aspects; pair: once for each aspect
  split: true             # read a text a sentence at a time
  extract: false          # also learn to find aspects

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

sigcn:
  context: true
  syntax: true
  knowledge: true
  biaffine: true
  shortcut: true          # the classifier also reads the aspect's own states
  smooth_pmi: true        # a dependency that training lacked keeps its edge
  gcn_layers: 2
  hidden: 8
  dropout: 0.1

citsa:
  attributes: true
  cross_infusion: true
  syntax: true
  sentiment: true         # weigh the dependencies by the lexicon
  scaled: true            # scale the attention scores
  shortcut: false         # the classifier also reads the mean of the encoder's states
  gcn_layers: 2
  hidden: 8
  dropout: 0.2

plain:
  dropout: 0.1

train:
  seeds: [1]
  epochs: 3
  batch_size: 16          # sentences, or pairs
  optimizer: adamw        # adamw, or adam with weight_decay as an L2 term in the loss
  learning_rate: 3.0e-3
  head_learning_rate: null   # for the layers outside the encoder; null: the model's own, or the same
  schedule: linear        # linear or constant, after the warm-up
  warmup: 0.1
  weight_decay: 0.01
  clip_norm: 1.0          # null: no clipping
  average_epochs: 1       # the model is the mean of its weights after this many last epochs
  label_smoothing: 0
  balance: 0              # how far rare labels weigh more, from 0 to 1
  r_drop: 0               # the weight of agreement between two passes; doubles the time
  refit: false            # train again on train and dev together
  extra_epochs: 2         # over corpus.extra
  freeze_embeddings: true
  freeze_layers: 6        # the lowest, and at most half of them
  hide_rate: null         # the share of opinion words hidden from the encoder; null: the model's own
  hide_fallback: vader    # whose words are hidden if knowledge.lexicon is none
  device: auto            # auto, cpu or cuda
  precision: auto         # auto (bf16 where it is native), bf16 or fp32

# What each model takes where a setting above is null.
model_defaults:
  kemff: {knowledge: {source: wordnet}, train: {hide_rate: 0.25}}
  plain: {knowledge: {source: wordnet}, train: {hide_rate: 0.25}}   # as kemff, whose control it is
  sigcn: {knowledge: {source: senticnet}, train: {hide_rate: 0, head_learning_rate: 3.0e-4}}
  citsa: {knowledge: {source: senticnet}, train: {hide_rate: 0, head_learning_rate: 3.0e-4}}

# Files to predict in shards, for results/predictions_mine.csv.
#   mine: {model: models/kemff_reviews, input: my/reviews.csv, shards: 8}
predictions: {}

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
    average_epochs: 1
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
  tiny: {train: train.csv, test: test.csv, settings: {features: {extract: true}}}
  whole: {train: whole.csv, attributes: [shop]}
  sample:
    settings: {features: {extract: true}, train: {batch_size: 16}}   # it has few steps to learn in
  reviews:
    settings: {features: {extract: true}, train: {epochs: 4}}
  twitter: {partial: true, settings: {features: {split: false}}}
  mams: {partial: true}
  camera: {partial: true, settings: {language: zh, features: {split: false}}}
  shopping:
    attributes: {category: category}
    settings: {language: zh, train: {epochs: 2, hide_rate: 0}}

# Named overlays on the settings above. Several can follow one another: kemff_lap14_paper_no-syntax.
# seeds5 and the like need no entry. Settings under `for` are for the named model alone.
variants:
  mine: {kemff: {fusion: mean}}
  paper:
    features: {split: false}
    train:
      optimizer: adam
      schedule: constant
      warmup: 0
      weight_decay: 1.0e-5
      clip_norm: null
      freeze_embeddings: false
      freeze_layers: 0
      hide_rate: 0
    for:
      kemff:
        parse: {dependency: aparn, amr: aparn}
        knowledge: {lexicon: none, alignment: vocabulary}
        features: {input: pair}
        kemff: {infusion: false}
        train: {epochs: 6, batch_size: 16, learning_rate: 1.0e-5}
      plain:
        features: {input: pair}
        train: {epochs: 6, batch_size: 16, learning_rate: 1.0e-5}
      sigcn:
        parse: {dependency: spacy}
        encoder: {name: google-bert/bert-base-uncased}
        sigcn: {shortcut: false, smooth_pmi: false}
        train: {epochs: 50, batch_size: 16, learning_rate: 1.0e-6, head_learning_rate: 1.0e-6}
      citsa:
        citsa: {scaled: false}
        train: {batch_size: 32, learning_rate: 2.0e-5, head_learning_rate: 2.0e-5}
  static:
    encoder: {name: vectors.txt}
    sigcn: {shortcut: false}
    train: {epochs: 15, batch_size: 16, learning_rate: 3.0e-4, head_learning_rate: 3.0e-4}
  extract: {features: {extract: true}}
  no-syntax: {kemff: {syntax: false}, sigcn: {syntax: false}, citsa: {syntax: false}}
  no-semantics: {kemff: {semantics: false}}
  no-knowledge: {kemff: {knowledge: false}, sigcn: {knowledge: false}}
  only-syntax: {kemff: {semantics: false, knowledge: false}}
  only-semantics: {kemff: {syntax: false, knowledge: false}}
  only-knowledge: {kemff: {syntax: false, semantics: false}, sigcn: {syntax: false, context: false}}
  no-axial: {kemff: {axial_attention: false}}
  mean-fusion: {kemff: {fusion: mean}}
  no-context: {sigcn: {context: false}}
  no-biaffine: {sigcn: {biaffine: false}}
  no-attributes: {citsa: {attributes: false}}
  no-sentiment: {citsa: {sentiment: false}}
  no-cross: {citsa: {cross_infusion: false}}
  shortcut: {citsa: {shortcut: true}}
  gcn1: {kemff: {gcn_layers: 1}, sigcn: {gcn_layers: 1}, citsa: {gcn_layers: 1}}
  gcn3: {kemff: {gcn_layers: 3}, sigcn: {gcn_layers: 3}, citsa: {gcn_layers: 3}}
  gcn4: {kemff: {gcn_layers: 4}, sigcn: {gcn_layers: 4}, citsa: {gcn_layers: 4}}
  gcn5: {kemff: {gcn_layers: 5}, sigcn: {gcn_layers: 5}, citsa: {gcn_layers: 5}}
  gcn6: {kemff: {gcn_layers: 6}, sigcn: {gcn_layers: 6}, citsa: {gcn_layers: 6}}
  gcn7: {kemff: {gcn_layers: 7}, sigcn: {gcn_layers: 7}, citsa: {gcn_layers: 7}}
  hidden150: {citsa: {hidden: 150}}
  hidden200: {citsa: {hidden: 200}}
  hidden250: {citsa: {hidden: 250}}
  hidden350: {citsa: {hidden: 350}}
  sentiwordnet: {knowledge: {source: sentiwordnet}}
  senticnet: {knowledge: {source: senticnet}}
  random: {knowledge: {source: random}}
  shuffled: {knowledge: {source: shuffled}}
  vocabulary: {knowledge: {alignment: vocabulary}}
  senticnet-lexicon: {knowledge: {lexicon: senticnet}}
  dutir: {knowledge: {lexicon: dutir}}
  no-infusion: {for: {kemff: {kemff: {infusion: false}, train: {hide_rate: 0}}}}
  no-hiding: {train: {hide_rate: 0}}
  light-hiding: {train: {hide_rate: 0.1}}
  thorough: {train: {batch_size: 16, learning_rate: 3.0e-5, freeze_layers: 0}}
  quick: {train: {epochs: 4, learning_rate: 5.0e-5, freeze_layers: 0}, features: {split: false}}
  wide-dev: {corpus: {dev_fraction: 0.2}}
  trial: {corpus: {dev_fraction: 0.3, test: false}, train: {refit: false}}
  smoothed: {train: {label_smoothing: 0.1}}
  r-drop: {train: {r_drop: 1.0}}
  averaged: {train: {schedule: constant, average_epochs: 4}}
  balanced: {train: {balance: 0.5}}
  modernbert: {encoder: {name: answerdotai/ModernBERT-base}}
  mpnet: {encoder: {name: sentence-transformers/all-mpnet-base-v2}}
  extra: {corpus: {extra: [mams, rest14, lap14]}}
  refit: {train: {refit: true}}
  short: {train: {epochs: 3}}
  best: {corpus: {extra: [mams, rest14, lap14]}, train: {refit: true}}

# For results/study_{name}.md. A row is model[_variant], and is compared with the first.
studies:
  main:
    rows: [plain, kemff, kemff_best, kemff_paper]
    datasets: [rest14, lap14, twitter]
    seeds: 5
    paper: kemff-main
  stability:
    rows: [plain, kemff]
    datasets: [rest14, lap14, twitter]
    seeds: 5
    paper: kemff-stability
  ablations:
    rows: [kemff, kemff_no-syntax, kemff_no-semantics, kemff_no-knowledge, kemff_only-syntax,
           kemff_only-semantics, kemff_only-knowledge, kemff_no-axial, kemff_mean-fusion,
           kemff_no-knowledge_no-hiding]
    datasets: [rest14, lap14, twitter]
    seeds: 5
    paper: kemff-ablations
  sources:
    rows: [kemff, kemff_sentiwordnet, kemff_senticnet, kemff_random, kemff_shuffled]
    datasets: [rest14, lap14, twitter]
    seeds: 5
    paper: kemff-sources
  depth:
    rows: [kemff, kemff_gcn1, kemff_gcn3, kemff_gcn4, kemff_gcn5, kemff_gcn6, kemff_gcn7]
    datasets: [rest14, lap14, twitter]
    seeds: 5
    paper: kemff-depth
  cost:
    rows: [kemff]
    datasets: [lap14, rest14, twitter]
    scores: cost
    paper: kemff-cost
  sigcn:
    rows: [sigcn, plain, plain_no-hiding]
    datasets: [rest14, lap14, rest15, rest16]
    seeds: 5
    paper: sigcn-main
  sigcn-ablations:
    rows: [sigcn, sigcn_no-knowledge, sigcn_no-syntax, sigcn_no-context, sigcn_only-knowledge,
           sigcn_no-biaffine]
    datasets: [rest14, lap14, rest15, rest16]
    variants: [static]
    seeds: 5
    paper: sigcn-ablations
  citsa:
    rows: [citsa, plain, citsa_no-attributes, citsa_no-syntax, citsa_no-sentiment, citsa_no-cross]
    datasets: [shopping]
    seeds: 5
    paper: citsa-ablations
  recipe:
    rows: [kemff, kemff_smoothed, kemff_averaged, kemff_balanced, kemff_r-drop, kemff_no-hiding,
           kemff_light-hiding, kemff_modernbert, kemff_mpnet, kemff_extra, kemff_extra_short,
           kemff_extra_no-hiding]
    datasets: [rest14, lap14]
    variants: [trial]
    seeds: 3
    scores: dev

# A study takes the results in this folder that have its settings. null: it runs them all.
published: docs/results

# For results/plots_{result}.json, by language. These are from KEMFF's Table 9 and SI-GCN's Figure 14.
case_studies:
  en:
    - {text: Great food but service was dreadful!, aspects: [food, service]}
    - {text: Biggest complaint is Windows 8., aspects: Windows 8}
    - {text: The settings are not user-friendly either., aspects: settings}
    - {text: Not as fast as I would have expect for an i5., aspects: i5}
    - text: In my burrito, here was nothing but dark chicken that had that cooked last week and just warmed up in a microwave taste.
      aspects: [chicken, taste]
    - {text: The servers behind the counter are always friendly., aspects: servers}
    - {text: The service was the only thing good about this restaurant., aspects: [service, restaurant]}
