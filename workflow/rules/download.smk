import re

from kabsa.corpus.catalog import resolve_pin


def get_short_name(source):
    """The start of a job's key. A user's file is identified by its content alone."""
    if isinstance(source, Path):
        return "own"
    name = source if isinstance(source, str) else Path(source.filename).stem
    return re.sub(r"[^\w.-]", "-", name.rpartition("/")[2])


def get_source_contexts(context, sources):
    return [context.copy(source=source) for source in sources]


rule download:
    """Fetch a pinned file and verify its sha256."""
    output:
        file="data/downloads/{key}",
    log:
        "logs/download/{key}.log",
    params:
        step=declare_step(
            "kabsa.corpus.download:download_file",
            name=lambda c: get_short_name(c.source),
            arguments={"pinned": lambda c: resolve_pin(c.source)},
            pin=lambda c: resolve_pin(c.source),
        ),
    shell:
        JOB


def get_encoder_settings(context):
    """The built-in parser's training belongs to no model's target."""
    if context.target_name:
        return context.settings.encoder
    return context.project.params.parser_training.encoder


rule encoder:
    """Fetch a pretrained encoder and record its revision."""
    output:
        tokenizer="data/encoders/{key}/tokenizer.json",
        revision="data/encoders/{key}/revision.json",
    log:
        "logs/encoder/{key}.log",
    params:
        step=declare_step(
            "kabsa.features.pretrained:fetch_encoder",
            name=lambda c: get_short_name(get_encoder_settings(c).name),
            arguments={"settings": get_encoder_settings},
        ),
    shell:
        JOB
