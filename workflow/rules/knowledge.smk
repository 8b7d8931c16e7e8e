from kabsa.config.registry import LEXICONS, SOURCES
from kabsa.workflow.fingerprint import hash_settings


def depend_on_downloads(registry):
    """The downloads of a built-in source. A user's file has none."""
    return depend_on(
        rules.download.output.file,
        expand=lambda c: get_source_contexts(c, registry[c.source][1]),
        when=lambda c: c.source in registry,
    )


def declare_reader_step(function, registry, file_reader):
    def get_arguments(context):
        if context.source in registry:
            return {"reader": registry[context.source][0]}
        return {"reader": file_reader, "raw": [context.source]}

    return declare_step(
        function,
        name=lambda c: get_short_name(c.source),
        arguments=get_arguments,
        plugins=lambda c: [get_arguments(c)["reader"]],
    )


rule triples:
    """A knowledge source as triples."""
    input:
        raw=depend_on_downloads(SOURCES),
    output:
        triples="data/triples/{key}/triples.parquet",
    log:
        "logs/triples/{key}.log",
    params:
        step=declare_reader_step(
            "kabsa.knowledge.triples:extract_triples",
            SOURCES,
            file_reader="kabsa.knowledge.custom:read_triples",
        ),
    shell:
        JOB


rule lexicon:
    """A source of word polarity as a table."""
    input:
        raw=depend_on_downloads(LEXICONS),
    output:
        lexicon="data/lexicons/{key}/lexicon.json",
    log:
        "logs/lexicon/{key}.log",
    params:
        step=declare_reader_step(
            "kabsa.knowledge.lexicon:extract_lexicon",
            LEXICONS,
            file_reader="kabsa.knowledge.custom:read_lexicon",
        ),
    shell:
        JOB


def depend_on_lexicon(selector, when=None):
    return depend_on(
        rules.lexicon.output.lexicon,
        expand=lambda c: None if c.select(selector) == "none" else c.copy(source=c.select(selector)),
        when=when,
    )


def has_feature(feature):
    return lambda context: feature in context.target.features


def get_graph_contexts(context):
    """Sorted, so that the order of knowledge.source changes no fingerprint."""
    graphs = context.settings.knowledge.graphs
    return get_source_contexts(
        context, sorted(graphs, key=lambda graph: (get_short_name(graph), hash_settings(graph)))
    )


def get_graph_names(context):
    return [get_short_name(graph_context.source) for graph_context in get_graph_contexts(context)]


def get_knowledge_name(context):
    has_vectors = "knowledge" in context.target.features
    return "-".join(get_graph_names(context)) if has_vectors else "lexicon"


rule embed:
    """DistMult vectors, with link prediction on held-out triples."""
    input:
        triples=depend_on(rules.triples.output.triples, expand=get_graph_contexts),
        # An unusable encoder stops the run before this job's minutes.
        encoder=depend_on(rules.encoder.output.revision, is_gate=True),
    output:
        vectors="data/embeddings/{key}/vectors.parquet",
        scores="data/embeddings/{key}/scores.json",
    log:
        "logs/embed/{key}.log",
    threads: dag.count_torch_threads
    params:
        step=declare_step(
            "kabsa.knowledge.distmult:train_embeddings",
            name=lambda c: "-".join(get_graph_names(c)),
            arguments={"settings": "settings.knowledge.distmult"},
        ),
    shell:
        JOB


rule align:
    """The table of vectors that a model looks up."""
    input:
        vectors=depend_on(rules.embed.output.vectors, when=has_feature("knowledge")),
        triples=depend_on(
            rules.triples.output.triples,
            expand=get_graph_contexts,
            when=lambda c: {"knowledge", "links"} <= c.target.features,
        ),
        lexicon=depend_on_lexicon("settings.knowledge.lexicon", when=has_feature("lexicon")),
        tokenizer=depend_on(
            rules.encoder.output.tokenizer,
            when=lambda c: "knowledge" in c.target.features
            and c.settings.knowledge.alignment == "vocabulary",
        ),
    output:
        table="data/aligned/{key}/table.safetensors",
        knowledge="data/aligned/{key}/knowledge.json",
    log:
        "logs/align/{key}.log",
    params:
        step=declare_step(
            "kabsa.knowledge.align:align_vectors",
            name=lambda c: "-".join(
                [get_knowledge_name(c), c.settings.knowledge.control or c.settings.knowledge.alignment]
            ),
            arguments={
                "seed": "settings.knowledge.distmult.seed",
                "control": "settings.knowledge.control",
            },
        ),
    shell:
        JOB
