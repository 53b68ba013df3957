"""Tables as LaTeX, in which users' names stay text."""

import re

from faultshot.errors import printable
from faultshot.reporting.document import Cell, PageTable

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a line's end, these two would be read as options of the break.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "†": r"$^{\dagger}$",
        "–": "--",
        "\0": "{}",  # Between hyphens, which would join into a dash.
    }
)
_MOST_ON_ONE_LINE = 2
_MOST_LEVEL_HEADINGS = 6


def latex_table(table: PageTable, label: str, caution: str) -> str:
    """A `table` environment for the packages booktabs and graphicx.

    Args:
        table: One that is wider than the line is shrunk to it.
        label: For `\\ref{tab:<label>}`.
        caution: Added to the caption: the data, and what limits the comparison.
    """
    numbers = len(table.header) - table.labels

    def cell(value: Cell | str) -> str:
        if isinstance(value, str):
            return _escape(value)
        text = rf"\textbf{{{_escape(value.text)}}}" if value.tone == "best" else _escape(value.text)
        if value.detail and numbers > _MOST_ON_ONE_LINE:
            return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\[-3pt]{{\tiny {_escape(value.detail)}}}\end{{tabular}}"
        return rf"{text} {{\scriptsize {_escape(value.detail)}}}" if value.detail else text

    header = list(map(_escape, table.header))
    if numbers > _MOST_LEVEL_HEADINGS:
        header[table.labels :] = [rf"\rotatebox{{90}}{{{name}}}" for name in header[table.labels :]]
    rows = [rf"{' & '.join(map(cell, row))} \\" for row in table.rows]
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}. Names beyond Latin letters need XeLaTeX or LuaLaTeX.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_escape(f'{table.title}. {caution} {table.note}')}}}",
            rf"\label{{tab:{label}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * table.labels}{'r' * numbers}}}",
            r"\toprule",
            rf"{' & '.join(header)} \\",
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
            "",
        ]
    )


def _escape(text: str) -> str:
    return re.sub(r"-(?=-)", "-\0", printable(text)).translate(_ESCAPES)
