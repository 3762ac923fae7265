"""`hyperboard manifest`."""

from argparse import ArgumentParser, Namespace

from hyperboard.commands import selection
from hyperboard.commands.output import emit
from hyperboard.jobs.solving.status import whole_table
from hyperboard.storage.folder import Folder


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_materials(parser, "default: all tables in the folder")


def run(options: Namespace) -> int:
    with Folder(options.dir) as folder:
        # All are opened first, so that a damaged table does not leave half a manifest.
        endings = selection.tables_named(options, folder)
        digests = {ending.name: whole_table(folder, ending).header.digest for ending in endings}
    for name, digest in digests.items():
        emit(options, {"digest": digest, "name": name}, f"{digest}  {name}")
    return 0
