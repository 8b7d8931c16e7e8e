rule cache:
    """Token ids, spans and sparse graphs."""
    input:
        parsed=depend_on(rules.parse.output.parsed),
        tokenizer=depend_on(rules.encoder.output.tokenizer),
    output:
        examples="data/cache/{key}/examples.parquet",
    log:
        "logs/cache/{key}.log",
    params:
        step=declare_step(
            "kabsa.features.examples:cache_examples",
            name=get_part_name,
            arguments={"split": "settings.features.split", "extract": "settings.features.extract"},
        ),
    shell:
        JOB


rule coverage:
    """The fraction of the training words that the knowledge covers. Near zero stops the run."""
    input:
        examples=depend_on(rules.cache.output.examples),
        vectors=depend_on(rules.embed.output.vectors, when=has_feature("knowledge")),
        lexicon=depend_on_lexicon("settings.knowledge.lexicon", when=has_feature("lexicon")),
        tokenizer=depend_on(rules.encoder.output.tokenizer),
    output:
        coverage="data/coverage/{key}/coverage.json",
    log:
        "logs/coverage/{key}.log",
    params:
        step=declare_step(
            "kabsa.features.coverage:measure_coverage",
            name=lambda c: f"{get_knowledge_name(c)}-{c.target.dataset}",
            arguments={"language": "settings.language"},
        ),
    shell:
        JOB
