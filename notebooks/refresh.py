"""Run the notebooks and store their outputs. `make notebooks` runs this, which needs no Jupyter."""

import ast
import base64
import io
import json
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from PIL import Image

_DOTS_PER_INCH = 72
_COLOURS = 128
"""A palette makes a plot a third of the size."""

Output = dict[str, object]


def execute_notebook(path: Path) -> str:
    """The notebook at `path` with the outputs of a run from its top."""
    plt.switch_backend("agg")
    notebook = json.loads(path.read_text(encoding="utf-8"))
    names: dict[str, object] = {}
    code_cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    for number, cell in enumerate(code_cells, start=1):
        cell["execution_count"] = number
        cell["outputs"] = _capture_outputs("".join(cell["source"]), names)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _capture_outputs(source: str, names: dict[str, object]) -> list[Output]:
    with redirect_stdout(io.StringIO()) as printed:
        value = _execute_cell(source, names)
    outputs: list[Output] = []
    if printed.getvalue():
        outputs.append({"output_type": "stream", "name": "stdout", "text": printed.getvalue()})
    shown = [plt.figure(number) for number in plt.get_fignums()]
    if value is not None and not any(value is figure for figure in shown):
        shown.insert(0, value)
    for value in shown:
        outputs.append({"output_type": "display_data", "metadata": {}, "data": _build_mime_bundle(value)})
    plt.close("all")
    return outputs


def _execute_cell(source: str, names: dict[str, object]) -> object:
    """As in Jupyter, a cell's value is its last expression, unless a semicolon follows that."""
    cell = ast.parse(source)
    last = cell.body[-1]
    if not isinstance(last, ast.Expr) or source.rstrip().endswith(";"):
        exec(source, names)
        return None
    cell.body.pop()
    exec(compile(cell, "<cell>", "exec"), names)
    return eval(compile(ast.Expression(last.value), "<cell>", "eval"), names)


def _build_mime_bundle(value: object) -> dict[str, str]:
    if isinstance(value, Figure):
        return {"text/plain": "<Figure>", "image/png": _encode_png(value)}
    forms = {"text/plain": repr(value)}
    if hasattr(value, "_repr_html_"):
        forms["text/html"] = value._repr_html_()
    return forms


def _encode_png(figure: Figure) -> str:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=_DOTS_PER_INCH, bbox_inches="tight")
    small = io.BytesIO()
    Image.open(drawn).convert("RGB").quantize(_COLOURS).save(small, format="png", optimize=True)
    return base64.b64encode(small.getvalue()).decode()


if __name__ == "__main__":
    for file in sorted(Path(__file__).parent.glob("*.ipynb")):
        file.write_text(execute_notebook(file), encoding="utf-8")
