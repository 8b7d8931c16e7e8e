from kabsa.config.paths import PARSER_FILE, SHIPPED_PARSER
from kabsa.corpus.catalog import TEST_EDGES, TRAINING_EDGES


def depend_on_entry(entry):
    return depend_on(rules.download.output.file, expand=lambda c: c.copy(source=entry))


def depend_on_entries(entries):
    return depend_on(rules.download.output.file, expand=lambda c: get_source_contexts(c, entries))


rule train_parser:
    """The built-in parser, from UD English EWT and APARN's edges."""
    input:
        trees=depend_on_entry("ewt-train"),
        dev_trees=depend_on_entry("ewt-dev"),
        edges=depend_on_entries(TRAINING_EDGES),
        test_trees=depend_on_entry("ewt-test"),
        test_edges=depend_on_entries(TEST_EDGES),
        tokenizer=depend_on(rules.encoder.output.tokenizer),
        revision=depend_on(rules.encoder.output.revision),
    output:
        weights="data/parsers/{key}/parser.safetensors.gz",
        summary="data/parsers/{key}/summary.json",
    log:
        "logs/train_parser/{key}.log",
    threads: dag.count_torch_threads
    resources:
        gpu=dag.count_gpus,
    params:
        step=declare_step(
            "kabsa.training.parser:train_parser",
            name=lambda c: "parser",
            arguments={"settings": "project.params.parser_training"},
        ),
    shell:
        JOB


def is_retrained(context):
    return context.name == "parser_retrained"


rule score_parser:
    """results/parser.json for the weights in use, results/parser_retrained.json for new ones."""
    input:
        stamp=dag.depend_on_stamp(),
        weights=depend_on(rules.train_parser.output.weights, when=is_retrained),
        summary=depend_on(rules.train_parser.output.summary, when=is_retrained),
        test_trees=depend_on_entry("ewt-test"),
        test_edges=depend_on_entries(TEST_EDGES),
    output:
        result=update("results/{target}.json"),
    wildcard_constraints:
        target="parser|parser_retrained",
    log:
        "logs/score_parser/{target}.log",
    threads: dag.count_torch_threads
    params:
        step=declare_step(
            "kabsa.studies.parser_report:write_parser_report",
            arguments=lambda c: (
                {"copy": f"models/parser/{PARSER_FILE}"}
                if is_retrained(c)
                else {"weights": c.project.params.parse.weights or SHIPPED_PARSER}
            ),
        ),
    shell:
        JOB
