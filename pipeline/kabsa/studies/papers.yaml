# The scores that the papers report, keyed by the corresponding row of a study.
# A score is [accuracy, macro-F1], and then their standard deviations if the paper gives them.

kemff-main:
  source: >-
    The paper's figures are KEMFF's Table 4: the best single run of each, with RoBERTa_SPC beside plain.
  rows:
    plain: {lap14: [78.84, 75.32], rest14: [84.98, 77.74], twitter: [73.84, 73.02]}
    kemff: &kemff {lap14: [83.23, 80.74], rest14: [88.29, 83.19], twitter: [76.37, 76.02]}
    kemff_best: *kemff
    kemff_paper: *kemff

kemff-stability:
  source: >-
    The paper's figures are KEMFF's Table 7: the mean and standard deviation of five runs.
  rows:
    kemff: {lap14: [82.81, 79.62, 0.54, 0.97], rest14: [87.77, 82.30, 0.42, 0.83], twitter: [75.35, 74.66, 1.00, 1.33]}

kemff-ablations:
  source: >-
    The paper's figures are KEMFF's Tables 5 and 6, whose full model is its best single run.
  rows:
    kemff: *kemff
    kemff_no-syntax: {lap14: [82.91, 80.23], rest14: [87.31, 80.81], twitter: [74.30, 72.82]}
    kemff_no-semantics: {lap14: [82.75, 79.36], rest14: [88.02, 82.49], twitter: [74.45, 73.47]}
    kemff_no-knowledge: {lap14: [80.06, 76.64], rest14: [86.77, 80.08], twitter: [74.45, 73.77]}
    kemff_only-knowledge: {lap14: [79.13, 75.28], rest14: [84.34, 76.19], twitter: [70.22, 69.13]}
    kemff_only-semantics: {lap14: [78.27, 73.05], rest14: [84.19, 75.33], twitter: [69.98, 68.69]}
    kemff_only-syntax: {lap14: [74.66, 72.92], rest14: [83.81, 76.17], twitter: [69.13, 68.34]}
    kemff_no-axial: {lap14: [82.78, 79.44], rest14: [88.07, 82.61], twitter: [75.35, 74.57]}
    kemff_mean-fusion: {lap14: [80.21, 78.54], rest14: [86.13, 81.17], twitter: [74.35, 73.89]}

kemff-sources:
  source: >-
    The paper's figures are KEMFF's Table 8, whose WordNet row is its best single run.
  rows:
    kemff: *kemff
    kemff_sentiwordnet: {lap14: [77.96, 78.84], rest14: [87.74, 80.43], twitter: [68.47, 65.61]}
    kemff_senticnet: {lap14: [83.97, 81.27], rest14: [84.97, 81.25], twitter: [66.07, 64.96]}
    kemff_random: {lap14: [77.06, 75.41], rest14: [78.49, 73.54], twitter: [63.01, 62.55]}
    kemff_shuffled: {lap14: [78.47, 75.59], rest14: [83.83, 78.80], twitter: [67.75, 64.86]}

kemff-depth:
  source: >-
    KEMFF's Figure 4 has two layers best. Its text gives the figures of no other depth.
  rows:
    kemff: *kemff

kemff-cost:
  source: >-
    The paper's figures are KEMFF's Table 3, on a V100 with a Xeon Gold 6130. They imply about 50
    epochs, its parser is LAL, and its training memory is the GPU's.
  rows:
    kemff:
      lap14:
        trained_millions: 408.11
        load_seconds: 130.16
        epoch_seconds: 85.68
        training_minutes: 71.4
        inference_ms: 9.91
        training_gb: 16.52
        parse_seconds: 190.09
        parse_gb: 3.53
        embed_minutes: 45.81
        embed_gb: 4.07
      rest14:
        trained_millions: 408.11
        load_seconds: 194.59
        epoch_seconds: 137.21
        training_minutes: 110.2
        inference_ms: 10.01
        training_gb: 16.52
        parse_seconds: 301.15
        parse_gb: 3.78
      twitter:
        trained_millions: 408.11
        load_seconds: 242.82
        epoch_seconds: 178.39
        training_minutes: 148.7
        inference_ms: 10.69
        training_gb: 16.52
        parse_seconds: 432.28
        parse_gb: 3.82

sigcn-main:
  source: >-
    The paper's figures are SI-GCN's Table 3, on BERT.
  rows:
    sigcn: {rest14: [88.96, 83.67], lap14: [84.02, 78.54], rest15: [87.45, 71.83], rest16: [93.23, 78.21]}

sigcn-ablations:
  source: >-
    The paper's figures are SI-GCN's Table 4, on GloVe.
  rows:
    sigcn: {rest14: [83.75, 76.04], lap14: [80.93, 73.09], rest15: [81.95, 66.37], rest16: [90.10, 74.71]}
    sigcn_no-knowledge: {rest14: [82.11, 73.71], lap14: [77.74, 73.78], rest15: [82.10, 65.70], rest16: [89.61, 71.71]}
    sigcn_no-syntax: {rest14: [81.97, 73.75], lap14: [77.42, 73.76], rest15: [81.57, 65.63], rest16: [89.56, 71.44]}
    sigcn_no-context: {rest14: [82.02, 73.08], lap14: [76.48, 72.65], rest15: [81.22, 65.01], rest16: [88.79, 70.83]}
    sigcn_only-knowledge: {rest14: [81.41, 74.13], lap14: [75.89, 72.14], rest15: [80.49, 63.57], rest16: [87.94, 70.01]}
    sigcn_no-biaffine: {rest14: [82.43, 74.15], lap14: [78.32, 72.68], rest15: [80.67, 65.49], rest16: [89.12, 73.25]}

citsa-ablations:
  source: >-
    The paper's figures are on its private tobacco reviews: CITSA's 92.5 / 92.4, less the drops that
    its section 4.6 states.
  rows:
    citsa: {any: [92.5, 92.4]}
    citsa_no-syntax: {any: [90.66, 90.45]}
    citsa_no-sentiment: {any: [91.4]}
    citsa_no-cross: {any: [89.8, 89.69]}
