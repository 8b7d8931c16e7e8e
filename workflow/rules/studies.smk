from kabsa.config.loading import validate_entry
from kabsa.config.params import Study
from kabsa.config.paths import PAPERS_FILE, PLOT_TEMPLATE
from kabsa.config.registry import DEFAULT_MODELS
from kabsa.utils.errors import KabsaError


rule knowledge_report:
    """results/knowledge_{dataset}[_{variant}].md, and the same as JSON."""
    input:
        stamp=dag.depend_on_stamp(),
        triples=depend_on(rules.triples.output.triples, expand=get_graph_contexts),
        vectors=depend_on(rules.embed.output.vectors),
        embedding=depend_on(rules.embed.output.scores),
        coverage=depend_on(rules.coverage.output.coverage),
    output:
        result=update("results/{target}.json"),
        page=update("results/{target}.md"),
    wildcard_constraints:
        target="knowledge_[^/]+",
    log:
        "logs/knowledge_report/{target}.log",
    params:
        step=declare_step(
            "kabsa.studies.knowledge_report:write_knowledge_report",
            resolve=lambda c: c.copy(
                target_name=c.name.replace("knowledge", DEFAULT_MODELS["aspects"], 1)
            ),
            arguments={"dataset": "target.dataset", "sources": get_graph_names},
        ),
    shell:
        JOB


def require_test_split(target):
    if not target.has_test:
        raise KabsaError(f"{target.name} has no test split. Add one, or compare dev scores.")


def resolve_cost(context):
    context = context.copy(target_name=context.name.removeprefix("cost_"))
    require_test_split(context.target)
    return get_validation_context(context)


rule cost:
    """The time and memory of each stage. It takes all the cores, so that it runs alone."""
    input:
        **TRAINING_INPUTS,
        stamp=dag.depend_on_stamp(),
        test_records=depend_on(rules.read.output.records, expand=get_test_context),
        test_examples=depend_on(rules.cache.output.examples, expand=get_test_context),
        triples=depend_on(
            rules.triples.output.triples, expand=get_graph_contexts, when=trains_embeddings
        ),
    output:
        result=update("results/{target}.json"),
    wildcard_constraints:
        target="cost_[^/]+",
    log:
        "logs/cost/{target}.log",
    threads: dag.count_all_threads
    resources:
        gpu=dag.count_gpus,
    params:
        step=declare_step(
            "kabsa.training.cost:measure_cost",
            resolve=resolve_cost,
            arguments=lambda c: get_training_arguments(c)
            | {"distmult": c.settings.knowledge.distmult if trains_embeddings(c) else None},
            plugins=lambda c: [c.target.model_class],
            describes_target=True,
        ),
    shell:
        JOB


def read_study(context):
    from kabsa.studies.grid import read_paper_table

    name = context.name.removeprefix("study_")
    study = validate_entry(Study, context.project.params, "studies", name)
    read_paper_table(PAPERS_FILE, study.paper)  # reject an unknown table before training
    return study


def get_cell_contexts(context):
    study = read_study(context)
    names = [study.get_result_name(*cell) for cell in study.cells]
    if study.scores != "cost":
        names = [name + f"_seeds{study.seeds}" * (study.seeds > 1) for name in names]
        for target in map(context.project.resolve_target, names):
            if study.scores == "test":
                require_test_split(target)
            elif target.settings.train.refit:
                raise KabsaError(
                    f"{target.name} trains on dev, so it has no dev scores. Add the variant trial."
                )
            elif not target.has_dev:
                raise KabsaError(f"{target.name} has no dev split. Raise corpus.dev_fraction.")
    return [context.copy(name=name) for name in names]


rule study:
    """results/study_{name}.md with its plot, and the same as JSON."""
    input:
        stamp=dag.depend_on_stamp(),
        results=depend_on(
            lambda c: (rules.cost if read_study(c).scores == "cost" else rules.publish).output.result,
            expand=get_cell_contexts,
        ),
    output:
        result=update("results/{target}.json"),
        page=update("results/{target}.md"),
        plot=update(
            report("results/{target}.svg", category="Studies", labels={"study": "{target}"})
        ),
    wildcard_constraints:
        target="study_[^/]+",
    log:
        "logs/study/{target}.log",
    params:
        step=declare_step(
            "kabsa.studies.report:write_study",
            arguments={
                "name": lambda c: c.name.removeprefix("study_"),
                "study": read_study,
                "papers": lambda c: PAPERS_FILE,
            },
        ),
    shell:
        JOB


def declare_plot(file, title):
    return update(report("results/{target}/" + file, category="{target}", labels={"plot": title}))


def get_result_context(context):
    return context.copy(name=context.target_name)


def get_case_studies(context):
    cases = context.project.params.case_studies.get(context.settings.language, ())
    return () if context.target.whole_reviews else cases


rule plots:
    """A result's pages for `snakemake --report`. They quote its test split."""
    input:
        stamp=dag.depend_on_stamp(),
        source=depend_on(rules.publish.output.result, expand=get_result_context),
        predictions=depend_on(rules.publish.output.predictions, expand=get_result_context),
    output:
        result=update("results/{target}.json"),
        curves=declare_plot("curves.svg", "Learning curves"),
        confusion=declare_plot("confusion.svg", "Confusion matrix"),
        aspects=declare_plot("aspects.svg", "Accuracy by number of aspects"),
        errors=declare_plot("errors.html", "The most confident errors"),
        attention=declare_plot("attention.html", "Attention over the case studies"),
    wildcard_constraints:
        target="plots_[^/]+",
    log:
        "logs/plots/{target}.log",
    params:
        step=declare_step(
            "kabsa.studies.plots.report:write_plots",
            resolve=lambda c: c.copy(target_name=c.name.removeprefix("plots_")),
            arguments={
                "model_directory": lambda c: f"models/{c.target_name}",
                "model_class": "target.custom_class",
                "cases": get_case_studies,
                "template": lambda c: PLOT_TEMPLATE,
            },
        ),
    shell:
        JOB
