"""Quotes the values that Hydra's override grammar would reject or turn into numbers."""

import re
from pathlib import Path

_TEXT_KEY = re.compile(
    r"\+*(out|name|enroll_from|data\.(root|truth|machine|healthy|sensor)|.*\.extractor_from)"
)
_LIST_KEY = re.compile(r"\+*data\.(channels|machines)")
_SWEEP_FLAGS = {"-m", "--multirun"}
_LIST = re.compile(r"\[([^\[\]]*)\]")


def quote_text_values(arguments: list[str]) -> list[str]:
    """So `out=run (1)`, `data.root=Prüflauf` and `data.root=2024_01` mean what they say."""
    sweeping = not _SWEEP_FLAGS.isdisjoint(arguments)
    # Hydra's parser takes no flag between two overrides, so -m goes first.
    flags_first = sorted(arguments, key=lambda argument: argument not in _SWEEP_FLAGS)
    return [_quote_argument(argument, sweeping) for argument in flags_first]


def _quote_argument(argument: str, sweeping: bool) -> str:
    key, equals, value = argument.partition("=")
    if not equals or value == "null" or value.startswith(("'", '"')):
        return argument
    if _TEXT_KEY.fullmatch(key):
        is_several = sweeping and key != "out" and not Path(value).exists()
        return f"{key}={_quote_each(value) if is_several else _quote(value)}"
    if _LIST_KEY.fullmatch(key) and not {"'", '"'} & set(value):
        lists = _LIST.findall(value) or [value]
        return f"{key}={','.join(f'[{_quote_each(items)}]' for items in lists)}"
    return argument


def _quote_each(items: str) -> str:
    return ",".join(_quote(item.strip()) for item in items.split(",") if item.strip())


def _quote(text: str) -> str:
    # In Hydra's grammar a backslash is special only before a quote; in OmegaConf's, only before "${".
    text = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    return "'" + re.sub(r"(\\*)('|$)", lambda found: found[1] * 2 + ("\\'" if found[2] else ""), text) + "'"
