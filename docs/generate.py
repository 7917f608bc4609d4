"""Write the parts of the manual that follow from the code: `make docs`.

These are the API reference, the flags, the settings of training, and the README's table and picture
of the demo. The picture needs Chromium. `python docs/generate.py reference` skips the README.
"""

import ast
import inspect
import json
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

from agents._training.recipe import PRESETS, Recipe
from experiments._cli.options import SECTIONS, SETTINGS, ScenarioFlags

DOCS = Path(__file__).parent
MARK = "<!-- Written by `python docs/generate.py reference`. -->"
MODULES = [
    "workloads",
    "sched_sim",
    "sched_sim.gym",
    "agents",
    "agents.learning",
    "agents.batch",
    "experiments",
]
DEMO_ROWS = {
    "fifo": "first in, first out",
    "fair": "equal shares",
    "srpt": "the least work left first",
    "cfq": "in the order of fair sharing's ends",
    "tuned": "our fitted heuristic",
    "learned": "our shipped policy",
}


def api_page():
    lines = [
        MARK,
        "# The Python API",
        "Later versions keep these names working. Times are in seconds.",
    ]
    for module in map(import_module, MODULES):
        lines += [f"## `{module.__name__}`", inspect.getdoc(module)]
        for name in module.__all__:
            lines += [f"### `{name}`", *entry(name, getattr(module, name))]
    return "\n\n".join(lines) + "\n"


def entry(name, value):
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        return [f"`{unqualified(repr(value))}`"]
    if inspect.isclass(value) and issubclass(value, BaseException):
        return [inspect.getdoc(value)]
    members = [
        f"- `{key}{signature(member) if callable(member) else ''}`"
        + f": {' '.join(own_text(member).split())}" * bool(own_text(member))
        for key in (vars(value) if inspect.isclass(value) else ())
        if not key.startswith(("_", "model_"))
        and (inspect.isroutine(member := getattr(value, key, None)) or isinstance(member, property))
    ]
    is_given = name.endswith("View") or name == "Simulation"  # users do not build these
    if name == "Recipe":
        return ["The [settings of training](training.md#settings), as keyword arguments."]
    call = "" if is_given else f"```text\n{name}{signature(value)}\n```"
    return filter(None, [call, own_text(value), *attributes(value), "\n".join(members)])


def attributes(value):
    """Those that a class sets for itself, or gets from a public one."""
    if inspect.isclass(value) and not is_dataclass(value) and "__init__" in vars(value):
        nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(value.__init__))))
        stored = (
            n.attr for n in nodes if isinstance(n, ast.Attribute) and type(n.ctx) is ast.Store
        )
        if names := [f"`{key}`" for key in dict.fromkeys(stored) if not key.startswith("_")]:
            yield f"It has {', '.join(names)}."
    for base in getattr(value, "__bases__", ()):
        if any(base.__name__ in import_module(module).__all__ for module in MODULES):
            yield f"It extends `{base.__name__}`."


def own_text(value):
    """Dataclasses and named tuples make up a docstring from their fields."""
    text = inspect.cleandoc(value.__doc__ or "")
    return "" if re.match(r"\w+\(", text) else text


def signature(function):
    if inspect.isclass(function) and issubclass(function, BaseModel):
        keys = (
            name
            if field.is_required()
            else f"{name}={field.get_default(call_default_factory=True)!r}"
            for name, field in function.model_fields.items()
        )
        return f"({', '.join(['*', *keys])})"
    own = inspect.signature(function).parameters.values()
    kept = [p.replace(annotation=p.empty) for p in own if p.name != "self" and p.name[0] != "_"]
    return unqualified(str(inspect.Signature(kept)))


def unqualified(text):
    return re.sub(
        r"<(?:factory|function [^>]*)>", "...", re.sub(r"\w+(?:\._\w+)(?:\.\w+)*\.", "", text)
    )


def flags_page():
    rows = {title: [] for title in SECTIONS}
    for field in fields(ScenarioFlags):
        option = field.type.__metadata__[0]
        flag = "--set" if field.name == "settings" else f"--{field.name.replace('_', '-')}"
        setting = f"`{SETTINGS[field.name]}`" if field.name in SETTINGS else ""
        usage = " ".join(filter(None, [flag, option.metavar]))
        rows[option.rich_help_panel].append(f"| `{usage}` | {setting} | {option.help} |")
    lines = [
        MARK,
        "# The flags of a scenario",
        "Each overrides a setting of the [config](commands.md#config-files).",
    ]
    for title, own in rows.items():
        if own:
            lines += [
                f"## {title}",
                "\n".join(["| Flag | Setting | Meaning |", "|---|---|---|", *own]),
            ]
    return "\n\n".join(lines) + "\n"


def with_settings(page):
    """Fill in the two tables of the page on training."""
    settings = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for name, field in Recipe.model_fields.items():
        default = field.get_default(call_default_factory=True)
        settings.append(f"| `{name}` | `{default!r}` | {field.description} |")
    presets = ["| Preset | Sets |", "|---|---|"]
    for name, values in PRESETS.items():
        if values:
            listed = ", ".join(f"`{key}={value!r}`" for key, value in values.items())
            presets.append(f"| `{name}` | {listed} |")
    for table in (settings, presets):
        before, _, rest = page.partition(table[0])
        page = before + "\n".join(table) + rest[rest.index("\n\n") :]
    return page


def demo_table(results):
    lines = [
        "| Scheduler | Mean JCT | Against `fair` (95% interval) | p99 | Longest |",
        "|---|--:|--:|--:|--:|",
    ]
    for name, row in results["schedulers"].items():
        change = ""
        if against := row["against_baseline"]:
            change = "{:+.1%} ({:+.1%} to {:+.1%})".format(
                against["change"], *against["change_interval"]
            )
        mean, p99, most = (f"{row[f'{key}_jct_s']:,.0f} s" for key in ("mean", "p99", "longest"))
        lines.append(f"| `{name}`: {DEMO_ROWS[name]} | {mean} | {change} | {p99} | {most} |")
    return "\n".join(lines)


def photograph(report):
    from PIL import Image
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(report.as_uri(), timeout=0)
        page.wait_for_selector("body.drawn", timeout=0)
        page.get_by_role("button", name="learned").first.click()
        page.wait_for_timeout(2000)
        chart = page.locator("#gantt").bounding_box()
        area = {"x": 0, "y": 0, "width": 1280, "height": chart["y"] + chart["height"]}
        page.screenshot(path=DOCS / "report.png", full_page=True, clip=area)
    Image.open(DOCS / "report.png").convert("RGB").quantize(128).save(
        DOCS / "report.png", optimize=True
    )


def show_the_demo():
    with tempfile.TemporaryDirectory() as folder:
        command = [
            Path(sys.executable).with_name("sched-sim"),
            "compare",
            "--json",
            "--out",
            folder,
        ]
        table = demo_table(json.loads(subprocess.check_output(command)))
        readme = DOCS.parent / "README.md"
        text = re.sub(
            r"\| Scheduler \| Mean JCT .*?\n\n",
            f"{table}\n\n",
            readme.read_text("utf-8"),
            count=1,
            flags=re.S,
        )
        readme.write_text(text, "utf-8")
        photograph(Path(folder, "report.html"))


if __name__ == "__main__":
    (DOCS / "api.md").write_text(api_page(), "utf-8")
    (DOCS / "flags.md").write_text(flags_page(), "utf-8")
    training = DOCS / "training.md"
    training.write_text(with_settings(training.read_text("utf-8")), "utf-8")
    if sys.argv[1:] != ["reference"]:
        show_the_demo()
