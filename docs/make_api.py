"""Writes api.md from the docstrings: python docs/make_api.py"""

import inspect
import re
from pathlib import Path

import lrabstain as lr
from lrabstain._backend.signatures import KERNELS

PAGE = Path(__file__).with_name("api.md")
# By the module that defines a name.
SECTIONS = {
    "Rankings": ("observations",),
    "Relations": ("relations",),
    "Distributions": ("distributions",),
    "Estimators": ("estimators", "model_selection"),
    "Ties and label distributions": ("label_enhancement",),
    "Evaluation": ("evaluation",),
    "Data sets": ("datasets",),
    "Plots": ("plots",),
    "Running": ("_backend",),
    "Kernels": ("kernels",),
}


def markdown(docstring):
    """Convert the parts of the NumPy docstring style that this package uses."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    text = [parts[0].strip()]
    for title, body in zip(parts[1::2], parts[2::2], strict=True):
        if title == "Examples":
            text.append(f"```pycon\n{body.strip()}\n```")
        elif entries := re.findall(r"^(\S.*)\n((?: {4}.*\n?)+)", body, flags=re.MULTILINE):
            items = (f"- `{name}`: {' '.join(about.split())}" for name, about in entries)
            text.append("\n".join([f"{title}:", "", *items]))
        else:
            text.append(body.strip())
    return "\n\n".join(text)


def call_of(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def own_docstring(cls, name):
    """Find a member's docstring in this package, and the class that defines it."""
    owner = next(base for base in cls.__mro__ if name in vars(base))
    documented = owner.__module__.startswith("lrabstain") and not name.startswith(("_", "set_"))
    return owner, inspect.getdoc(getattr(cls, name)) if documented else None


def describe(name, value, described):
    function = getattr(value, "py_func", value)
    plain = inspect.isclass(value) and (issubclass(value, Exception) or inspect.isabstract(value))
    yield f"### `{name if plain else call_of(name, function)}`"
    yield markdown(inspect.getdoc(function))
    if function is not value:
        yield f"Types: `{KERNELS[function.__name__]}`"
    shared = []
    for member in dir(value) if inspect.isclass(value) else ():
        owner, docstring = own_docstring(value, member)
        attribute = getattr(value, member) if docstring else None
        if not (callable(attribute) or isinstance(attribute, property)):
            continue
        if (first := described.setdefault((owner, member), name)) != name:
            shared.append(f"`{member}` as for `{first}`")
        else:
            title = f"{name}.{member}"
            yield f"#### `{call_of(title, attribute) if callable(attribute) else title}`"
            yield markdown(docstring)
    if shared:
        yield f"Also: {', '.join(shared)}."


def page():
    public = {name: getattr(lr, name) for name in lr.__all__}
    for module in "datasets", "plots", "kernels":
        names = getattr(lr, module).__all__
        public |= {f"{module}.{name}": getattr(getattr(lr, module), name) for name in names}
    text = ["# API reference", "Made from the docstrings by `python docs/make_api.py`."]
    described = {}
    for section, modules in SECTIONS.items():
        text.append(f"## {section}")
        if section == "Kernels":
            text.append(f"{inspect.getdoc(lr.kernels)} Types are NumPy's codes, with their axes.")
        # Base classes come first, so that what others inherit is described with them.
        for name, value in sorted(public.items(), key=lambda item: not inspect.isabstract(item[1])):
            if value.__module__.split(".")[1] in modules:
                text.extend(describe(name, value, described))
    return "\n\n".join(text) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
