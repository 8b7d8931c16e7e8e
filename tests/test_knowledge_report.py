"""The knowledge report target."""


def test_knowledge_report_describes_the_graph_without_training(project):
    project.append("triples.csv", "zq1,island,zq2\n")
    assert "train" not in project.run(target="results/knowledge_tiny.json")
    report = project.read_result("knowledge_tiny")
    assert report["sources"][0]["relations"].keys() == {"starts_with", "precedes", "island"}
    assert report["sources"][0]["relations"]["island"] == 1
    assert (report["components"], report["entities"] - report["largest_component"]) == (2, 2)
    assert report["link_prediction"]["n"] > 0
    assert 0 < report["source_coverage"] < 1
    page = (project / "results/knowledge_tiny.md").read_text()
    assert all(f"| {word} |" in page for word in [*report["uncovered"], *report["neighbours"]])
    assert project.run(target="results/knowledge_tiny.md") == []
