"""CoreNLP's jars, which Maven downloads once into its local repository."""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from kabsa.utils.errors import KabsaError, format_one_line

VERSION = "4.4.0"  # has both the English and the Chinese models as Maven artifacts
INSTALL_COMMANDS = {"java": "apt install default-jdk-headless", "mvn": "apt install maven"}
MAVEN_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
POM_TEMPLATE = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>kabsa</groupId><artifactId>corenlp</artifactId><version>0</version>
  <dependencies>{}</dependencies>
</project>"""
DEPENDENCY_TEMPLATE = """<dependency>
  <groupId>edu.stanford.nlp</groupId><artifactId>stanford-corenlp</artifactId>
  <version>{}</version><classifier>{}</classifier>
</dependency>"""


def find_program(name: str) -> str:
    if not (path := shutil.which(name)):
        raise KabsaError(
            f"CoreNLP needs {name}, which is not on PATH. Install it: {INSTALL_COMMANDS[name]}"
        )
    return path


@cache
def resolve_classpath(model_classifier: str | None = None) -> str:
    """Return the classpath of CoreNLP, its dependencies and the jar with `model_classifier`."""
    find_program("java")  # without it, Maven's error blames JAVA_HOME
    command = [
        find_program("mvn"),
        "--batch-mode",
        "--quiet",
        MAVEN_GOAL,
        "-Dmdep.outputFile=classpath",
    ]
    classifiers = sorted({"", model_classifier or ""})
    jars = [DEPENDENCY_TEMPLATE.format(VERSION, classifier) for classifier in classifiers]
    print(f"Resolving CoreNLP {VERSION} with Maven. The first run downloads it.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "pom.xml").write_text(POM_TEMPLATE.format("".join(jars)))
        maven = subprocess.run(
            command, cwd=directory, capture_output=True, text=True, errors="replace"
        )
        if maven.returncode:
            artifact = f"edu.stanford.nlp:stanford-corenlp:{VERSION}:jar:{classifiers[-1]}".rstrip(
                ":"
            )
            maven_error = maven.stdout.partition("[ERROR]")[2] or maven.stderr
            raise KabsaError(
                f"Maven could not fetch CoreNLP: {format_one_line(maven_error)}. "
                f"Check the network, then install it: mvn -U dependency:get -Dartifact={artifact}"
            )
        return Path(directory, "classpath").read_text()
