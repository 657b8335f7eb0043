import ast
from pathlib import Path

import lrabstain

LAYERS = [
    {"_types"},
    {"kernels"},
    {"_backend"},
    {"_checks", "chains", "comparisons", "rankings", "relations"},
    {"distributions"},
    {"evaluation"},
    {"estimators"},
    {"datasets", "plots"},
    {"__init__", "__main__", "cli"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *parts in ((prefix + alias.name).split(".") for alias in node.names):
                if package == "lrabstain":
                    yield parts[0] if parts and parts[0] in HEIGHT else "__init__"


def test_imports_point_down():
    root = Path(lrabstain.__file__).parent
    upward = [
        (path.name, part)
        for path in root.rglob("*.py")
        for part in imported_parts(path)
        if HEIGHT[part] > HEIGHT[path.relative_to(root).parts[0].removesuffix(".py")]
    ]
    assert upward == []
