"""`hyperboard layouts`."""

from argparse import Namespace

from hyperboard.commands import options as shared
from hyperboard.commands.output import emit
from hyperboard.layouts.layout import DEFAULT_SCHEME, SCHEMES

add_arguments = shared.add_table_options


def run(options: Namespace) -> int:
    for name, scheme in SCHEMES.items():
        default = name == DEFAULT_SCHEME
        fields = {"name": name, "description": scheme.description, "default": default}
        emit(options, fields, f"{name:9} {scheme.description}{' (default)' * default}")
    return 0
