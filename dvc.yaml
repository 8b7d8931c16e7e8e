# Snakemake owns the DAG and knows what is out of date, so DVC calls it every time.
stages:
  result:
    foreach: ${targets}
    do:
      cmd:
        - snakemake --cores all results/${item}.json
        # DVC requires every output, and some models have no knowledge or no parser.
        - touch -a models/${item}/knowledge.json models/${item}/parser.safetensors.gz
      always_changed: true
      params:
        - knowledge.source
      # persist: DVC would otherwise delete the last good model before the run.
      # The model's files are listed, since DVC deletes your own files in a directory output.
      outs:
        - models/${item}/kabsa.json: {persist: true}
        - models/${item}/model.safetensors: {persist: true}
        - models/${item}/tokenizer.json: {persist: true}
        - models/${item}/knowledge.json: {persist: true}
        - models/${item}/parser.safetensors.gz: {persist: true}
        - results/${item}.json: {persist: true}
        - results/${item}.predictions.jsonl: {persist: true}
      metrics:
        - results/${item}.metrics.json: {persist: true}
