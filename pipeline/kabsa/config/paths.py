"""The names of the files in a model directory, and the paths of the package's data."""

from pathlib import Path

MANIFEST_FILE = "kabsa.json"
WEIGHTS_FILE = "model.safetensors"
TOKENIZER_FILE = "tokenizer.json"
KNOWLEDGE_FILE = "knowledge.json"
PARSER_FILE = "parser.safetensors.gz"

STAMPS_DIRECTORY = Path("data/stamps")  # in the directory where the workflow runs

PACKAGE_DIRECTORY = Path(__file__).parents[1]
DEFAULTS_FILE = PACKAGE_DIRECTORY / "config" / "defaults.yaml"
SHIPPED_PARSER = PACKAGE_DIRECTORY / "parsing" / "builtin" / PARSER_FILE
SAMPLE_DIRECTORY = PACKAGE_DIRECTORY / "corpus" / "sample"
PAPERS_FILE = PACKAGE_DIRECTORY / "studies" / "papers.yaml"
PLOT_TEMPLATE = PACKAGE_DIRECTORY / "studies" / "plots" / "pages.html"
