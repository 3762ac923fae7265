"""`hyperboard layouts`."""

from argparse import ArgumentParser, Namespace

from hyperboard.commands import options as shared
from hyperboard.commands.output import emit
from hyperboard.layouts.layout import DEFAULT_STYLE, STYLES


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_table_options(parser)


def run(options: Namespace) -> int:
    for name, style in STYLES.items():
        default = name == DEFAULT_STYLE
        fields = {"name": name, "description": style.description, "default": default}
        emit(options, fields, f"{name:9} {style.description}{' (default)' * default}")
    return 0
