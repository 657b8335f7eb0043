import ast
from pathlib import Path

import lrabstain

LAYERS = [
    {"_types", "_missing"},
    {"kernels"},
    {"_backend"},
    {"_checks"},
    {"relations"},
    {"observations"},
    {"distributions"},
    {"evaluation"},
    {"_learning"},
    {"estimators", "label_enhancement"},
    {"model_selection"},
    {"datasets", "plots"},
    {"__init__"},
    {"cli"},
    {"__main__"},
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
    root, faults = Path(lrabstain.__file__).parent, []
    for path in root.rglob("*.py"):
        own = path.relative_to(root).parts[0].removesuffix(".py")
        faults += [
            f"{path.relative_to(root)} imports {part}"
            for part in imported_parts(path)
            if part != own and HEIGHT[part] >= HEIGHT[own]
        ]
    assert faults == []
