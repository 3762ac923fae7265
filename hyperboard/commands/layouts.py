"""`hyperboard layouts`."""

from argparse import ArgumentParser, Namespace

from hyperboard.commands import options as shared
from hyperboard.commands.output import emit
from hyperboard.layouts.layout import DEFAULT_SCHEME, SCHEMES


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_table_options(parser)


def run(options: Namespace) -> int:
    for name, scheme in SCHEMES.items():
        default = name == DEFAULT_SCHEME
        fields = {"name": name, "description": scheme.description, "default": default}
        emit(options, fields, f"{name:9} {scheme.description}{' (default)' * default}")
    return 0
