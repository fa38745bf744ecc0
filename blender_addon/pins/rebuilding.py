"""Making a person's scan or avatar again from their corrected fit, in the old one's place."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from bpy.types import Context

from bodycast_core.errors import BodycastError
from bodycast_core.result_file import read_result

from ..backend.tasks import BackendTask
from ..jobs.edits import find_object
from ..ui import viewport
from .record import FitRecord
from .replacing import replace_person


def rebuilding(
    record: FitRecord, kind: str, chosen: Mapping[str, str] | None = None, **options: Any
) -> BackendTask:
    """Make the task. `chosen` are kinds of garments, which hold for later rebuilds too."""
    chosen, parsing = dict(chosen or {}), record.painted_parsing if kind != "fit" else None
    correction, uid = record.as_it_stands(), record.rig.session_uid
    wanted = record.more_photos if kind == "avatar" else []
    others = [path for path in wanted if path.is_file()]
    lost = [
        f"The photo '{path}' is gone, so it was left out." for path in wanted if path not in others
    ]
    request = record.request(kind, correction, has_parsing=bool(parsing), **options | chosen)

    def apply(context: Context, files: list[BinaryIO]) -> list[str]:
        result, old = read_result(files[0]), FitRecord(find_object(uid))
        if old.obstacle() or old.as_it_stands().text() != request.correction:
            raise BodycastError("The person was changed during their rebuild, so it was dropped.")
        kept = [
            f"'{name}' may hold work that the new mesh lacks, so it was kept, hidden."
            for name in replace_person(context, old.rig, result, {*chosen, *chosen.values()})
        ]
        warnings = (*result.warnings, *lost, *kept)
        old.note_build(result)
        old.keep_options(chosen)
        rebuilt = replace(correction, params=result.params, warnings=warnings)
        old.fields["correction"] = rebuilt.text()
        if kind != "fit" and (view := viewport.largest_view(context.window)):
            viewport.show_textures(view)
        return list(warnings)

    files: list[Path | bytes] = [*record.files(), *filter(None, [parsing]), *others]
    files += record.frames if kind == "avatar" else []
    return BackendTask(request, files, apply, f"Rebuild {kind.title()}")
