import pytest

from clef import Options, pipeline


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(text, name="in.mlir"):
        (path := tmp_path_factory.mktemp("mlir") / name).write_bytes(text.encode())
        return path

    return save


@pytest.fixture(scope="module")
def rewritten(saved):
    def rewrite(text, rule=None, **options):
        rules = [saved(rule, "mine.egg")] if rule else []
        return pipeline.compile_graph(
            pipeline.load(saved(text)), Options(rules=rules, **options)
        ).mlir

    return rewrite
