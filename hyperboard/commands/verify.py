"""`hyperboard verify`."""

import secrets
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from hyperboard.analysis.verification.audit import CheckResult, VerifyOptions, audit, lacking
from hyperboard.analysis.verification.foreign import REFERENCES
from hyperboard.checksums.manifest import read_manifest
from hyperboard.commands import options as shared
from hyperboard.commands import selection
from hyperboard.commands.output import emit, names_of, note
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import InputError
from hyperboard.runtime.world import current_world
from hyperboard.storage.folder import Folder


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_materials(parser, "default: all tables in the folder")
    add = parser.add_argument
    add("--deep", action="store_true", help="prove each value from the rules")
    add("--sample", type=shared.positive, metavar="N", help="prove or compare only N random cells")
    add("--seed", type=shared.positive, metavar="N", help="for --sample (default: a new one)")
    add("--against", type=Path, metavar="DIR", help="another run's folder, or a manifest file")
    add("--complete", action="store_true", help="fail if --against has a table that is not here")
    for kind in REFERENCES:
        described = f"compare with {kind.title()} tables; may be repeated"
        add(f"--{kind}", type=Path, action="append", metavar="DIR", help=described)


def _verify_options(options: Namespace, seed: int) -> VerifyOptions:
    if options.complete and not options.against:
        raise InputError("--complete needs --against")
    foreign = {kind: paths for kind in REFERENCES if (paths := getattr(options, kind))}
    is_folder = options.against is not None and options.against.is_dir()
    return VerifyOptions(
        deep=options.deep or bool(options.sample and not foreign),
        sample=options.sample,
        seed=seed,
        other_folder=Folder(options.against) if is_folder else None,
        manifest=read_manifest(options.against) if options.against and not is_folder else None,
        foreign=foreign,
    )


def report(
    options: Namespace, ending: Ending, results: Sequence[CheckResult], **more: object
) -> None:
    ok = all(result.ok for result in results)
    lines, checks = [f"{ending.name}: {'ok' if ok else 'FAILED'}"], []
    for check, passed, detail, differences in results:
        lines.append(f"  {check}: {'' if passed else 'FAILED: '}{detail}")
        shown = [{"fen": p.fen(), "found": f, "expected": e} for p, f, e in differences]
        lines += ["    {fen}  has {found}; expected {expected}".format(**one) for one in shown]
        checks.append({"check": check, "ok": passed, "detail": detail, "differences": shown})
    fields = names_of(ending) | {"ok": ok, "checks": checks} | more
    emit(options, fields, "\n".join(lines + [f"  {key}: {value}" for key, value in more.items()]))


def _report_lacking(options: Namespace, folder: Folder, asked: VerifyOptions) -> bool:
    """Name what only --against has, unless endings are named. Say whether that is a failure."""
    found = {} if options.materials else lacking(folder, asked)
    names = [name for name, one in found.items() if not one or selection.selected(options, [one])]
    detail = f"in {options.against} but not in {folder.path}"
    if names and not options.complete:
        note(f"Not checked, as {detail} (--complete makes that a failure): {' '.join(names)}")
        return False
    for name in names:
        if ending := found[name]:
            report(options, ending, [CheckResult("complete", False, f"it is {detail}")])
        else:
            fields = {"material": name.partition(".")[0], "name": name, "ok": False, "checks": []}
            emit(options, fields, f"{name}: FAILED: it is {detail}, and is no table's name")
    return bool(names)


def run(options: Namespace) -> int:
    world = current_world()
    seed = world.broadcast(options.seed or 1 + secrets.randbelow(10**9))
    asked = world.on_all(lambda: _verify_options(options, seed))
    sampled = {"seed": seed} if asked.sample or asked.foreign else {}
    with world.on_all(lambda: Folder(options.dir)) as folder:
        failed = world.on_root(lambda: _report_lacking(options, folder, asked))
        if failed and not world.on_root(lambda: selection.selected(options, folder.endings())):
            return 1
        for ending in world.on_root(lambda: selection.tables_named(options, folder)):
            results = audit(world, folder, ending, asked)
            failed |= not all(result.ok for result in results)
            report(options, ending, results, **sampled)
    return int(failed)
