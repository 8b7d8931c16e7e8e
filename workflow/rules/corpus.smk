from kabsa.config.registry import PARSERS, PUBLISHED
from kabsa.config.settings import DevSplit
from kabsa.corpus.catalog import CATALOG

# The two parts are built by separate jobs, so that no test label can reach training.
SPLITS = {"train": ("train", "dev"), "test": ("test",)}


def get_part_name(context):
    return f"{context.target.dataset}-{context.part}"


def get_test_context(context):
    return context.copy(part="test")


def get_part_contexts(context):
    return [context, get_test_context(context)] if context.target.has_test else [context]


def get_catalog_contexts(context, prefixes, splits):
    entries = (f"{prefix}-{split}" for prefix in prefixes for split in splits)
    return get_source_contexts(context, [entry for entry in entries if entry in CATALOG])


def depend_on_split(split):
    """The download of a published data set's split, in the job that reads that split."""

    def get_context(context):
        entry = f"{context.target.dataset}-{split}"
        if split in SPLITS[context.part] and entry in CATALOG and not context.target.data.train:
            return context.copy(source=entry)

    return depend_on(rules.download.output.file, expand=get_context)


def get_raw_contexts(context):
    builtin = context.target.builtin
    entries = [f"{name}-{context.part}" for name in builtin.pooled]
    return get_source_contexts(context, [builtin.archive] if builtin.archive else entries)


def get_held_out_contexts(context):
    """Every published test split and, for corpus.extra, the parent target's train and dev."""
    contexts = get_catalog_contexts(context, PUBLISHED, ["test"])
    if parent := context.target.parent:
        names = parent.builtin.pooled or [parent.dataset]
        contexts += get_catalog_contexts(context, names, SPLITS["train"])
    return contexts


def get_read_arguments(context):
    target, splits = context.target, SPLITS[context.part]
    arguments = {"clean": target.settings.language} if target.cleans_text else {}
    if context.part == "train" and not target.has_dev_file:
        corpus = target.settings.corpus
        arguments["dev_split"] = DevSplit(
            dev_fraction=corpus.dev_fraction, split_seed=corpus.split_seed
        )
    if target.builtin.pooled:
        arguments["sources"] = {name: target.reader_options[name] for name in target.builtin.pooled}
    if target.parent:
        data = target.parent.data
        arguments["held_out_files"] = [(path, data.reader_options) for path in data.files.values()]
    if target.builtin.pooled or target.builtin.archive:
        return arguments | {"split": context.part}
    excluded = target.inspection["excluded"]
    return arguments | {
        "reader_options": target.data.reader_options,
        "excluded": {split: keys for split, keys in excluded.items() if split in splits},
        **{split: path for split, path in target.files.items() if split in splits},
    }


rule read:
    """Raw files to records: either train with its dev split, or test."""
    input:
        train=depend_on_split("train"),
        dev=depend_on_split("dev"),
        test=depend_on_split("test"),
        raw=depend_on(rules.download.output.file, expand=get_raw_contexts),
        held_out=depend_on(
            rules.download.output.file,
            expand=get_held_out_contexts,
            when=lambda c: c.target.builtin.pooled and c.part == "train",
        ),
    output:
        records="data/corpus/{key}/records.parquet",
        cleaning="data/corpus/{key}/cleaning.json",
    log:
        "logs/read/{key}.log",
    params:
        step=declare_step(
            lambda c: c.target.builtin.reader, name=get_part_name, arguments=get_read_arguments
        ),
    shell:
        JOB


rule check_splits:
    """Counts, duplicates and overlap. A label that train lacks stops the run."""
    input:
        records=depend_on(rules.read.output.records, expand=get_part_contexts),
    output:
        checks="data/checks/{key}/checks.json",
    log:
        "logs/check_splits/{key}.log",
    params:
        step=declare_step("kabsa.corpus.checks:check_splits", name="target.dataset"),
    shell:
        JOB


def get_parser_backends(context):
    return list(context.target.parse_settings.get_backends(context.settings.language).values())


rule parse:
    """Words, dependency heads and AMR edges."""
    input:
        records=depend_on(rules.read.output.records),
        aparn=depend_on(
            rules.download.output.file,
            expand=lambda c: get_catalog_contexts(c, [f"aparn-{c.target.dataset}"], SPLITS[c.part]),
            when=lambda c: "aparn" in dict(c.target.parse_settings).values(),
        ),
    output:
        parsed="data/parses/{key}/records.parquet",
        counts="data/parses/{key}/counts.json",
    log:
        "logs/parse/{key}.log",
    threads: dag.count_torch_threads
    resources:
        gpu=dag.count_gpus,
    params:
        step=declare_step(
            "kabsa.parsing.parse:parse_corpus",
            name=get_part_name,
            arguments={
                "language": "settings.language",
                "settings": "target.parse_settings",
                # The other parsers always run on the CPU.
                "device": lambda c: (
                    c.settings.train.device if "stanza" in get_parser_backends(c) else "cpu"
                ),
            },
            plugins=lambda c: [PARSERS[name] for name in get_parser_backends(c)],
        ),
    shell:
        JOB
