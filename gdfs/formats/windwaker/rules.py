"""What The Wind Waker cannot take."""

from collections.abc import Iterator
from contextlib import suppress
from struct import Struct

from gdfs.core import names
from gdfs.core.errors import Damaged
from gdfs.formats.base import Context
from gdfs.formats.findings import Finding, GameFile, Rule
from gdfs.formats.gamecube.bmg import Dialogue
from gdfs.formats.gamecube.bmg_lines import Line
from gdfs.formats.gamecube.j3d.animations.file import Animation
from gdfs.formats.gamecube.j3d.model import J3d
from gdfs.formats.gamecube.rarc import OBJECT_FOLDER, Rarc
from gdfs.formats.listings import Shape
from gdfs.formats.windwaker import references
from gdfs.formats.windwaker.collision import Collision
from gdfs.formats.windwaker.layouts import RECORD_SIZES
from gdfs.formats.windwaker.stage import Stage

_KINDS = {"dzr": "room", "dzs": "stage"}
_FATAL_CHUNKS = {"room": "EVNT LGHT Pale Colo EnvR RTBL", "stage": "LGTV FILI"}
_UNLOADED_CHUNKS = {"room": "STAG MEMA MECO MULT CAMR PATH PPNT DMAP", "stage": "SHIP LBNK"}

# The fields of a collision's property that name rows: the first number that names none, and the chunks that
# may hold the row.
_NAMED_BY_COLLISION = {
    "exit": (0x3B, ("SCLS",)),
    "stagecam": (0xFF, ("CAMR", "RCAM")),
    "roomcam": (0xFF, ("RCAM", "CAMR")),
    "path": (0xFF, ("RPAT", "PATH")),
}

_TEXT_BUFFER, _CHOICE_BUFFER = 0x385, 0x65
_REGION_AT, _REGIONS_THAT_READ_PAIRS = 3, (b"E", b"J")  # in boot.bin; the US and Japan

_RESIDENT_ARCHIVES = "link.arc", "lkanm.arc", "ship.arc"
_SPARE_MEMORY = 217_070

# The sizes of the buffers that each kind of Link's animations loads into.
_ANIMATION_BUFFERS = {
    b"J3D1bck1": (0x1000, 0x2400, 0x4800, 0xB400),
    b"J3D1btp1": (0x1000,),
    b"J3D1btk1": (0x400, 0x800),
    b"J3D1brk1": (0x400,),
}
_SOUNDS_POINTER, _SOUND_COUNT = Struct(">28xI"), Struct(">H")
_MAX_SOUNDS = 15  # 8 bytes and 32 for each must stay under 0x200


def chunks_suit_their_loader(file: GameFile) -> Iterator[Finding]:
    """Report a stage's chunk in a room, and a room's in a stage. The two have different loaders."""
    kind = _KINDS.get(file.name.lower().rpartition(".")[2])
    if not (kind and isinstance(file.format, Stage)):
        return
    remedy = f"delete it, or move its rows to the {'stage.dzs' if kind == 'room' else 'room.dzr'}"
    for tag in (names.decode(chunk.tag) for chunk in file.format.chunks):
        if tag in _FATAL_CHUNKS[kind].split():
            yield file.error(f"its {tag} chunk stops the game, since a {kind} may have none; {remedy}")
        elif tag in _UNLOADED_CHUNKS[kind].split():
            yield file.warning(f"the game never loads a {kind}'s {tag} chunk; {remedy}")


def references_lead_to_rows(file: GameFile) -> Iterator[Finding]:
    if isinstance(stage := file.format, Stage):
        source = _stage_in(file.original)
        yield from map(file.error, references.missing_rows(stage, source))
        yield from map(file.warning, references.path_warnings(stage, source))


def collision_leads_to_rows(archive: GameFile) -> Iterator[Finding]:
    """Report collision that names a row that its room and its stage lack. With no stage, only warn."""
    if not isinstance(archive.format, Rarc):
        return
    folder = archive.parent
    stage = _stage_in(folder and folder.find("Stage.arc", "dzs", "stage.dzs"))
    for room in folder.children() if folder and archive.is_named("stage.arc") else [archive]:
        own, file = _stage_in(room.find("dzr", "room.dzr")), room.find("dzb", "room.dzb")
        if own and file and isinstance(file.format, Collision):
            for field, number, tag in _rows_missing_for(file.format, [own, stage] if stage else [own]):
                yield (file.error if stage else file.warning)(
                    f"a surface has {field}{number:02}, but {tag}.bin has no row of that number (from 0); "
                    "add the row, or rename the surface's material"
                )


def _rows_missing_for(collision: Collision, stages: list[Stage]) -> Iterator[tuple[str, int, str]]:
    from gdfs.formats.windwaker.dzb.grounds import FIELDS, PROPERTY_SIZE  # which imports numpy

    start, end, _ = collision.tables.properties
    table = collision.data.read(start, end - start)
    codes = {
        int.from_bytes(table[at : at + PROPERTY_SIZE], "big") for at in range(0, len(table), PROPERTY_SIZE)
    }
    for field, (limit, tags) in _NAMED_BY_COLLISION.items():
        chunks = (stage.rows(tag) for stage in stages for tag in tags)
        count = max(limit if rows is None else len(rows) for rows in chunks)
        numbers = sorted(set(map(FIELDS[field].of, codes)))
        yield from ((field, number, tags[0]) for number in numbers if count <= number < limit)


def _stage_in(file: GameFile | None) -> Stage | None:
    return file.format if file and isinstance(file.format, Stage) else None


def exits_lead_to_stages(file: GameFile) -> Iterator[Finding]:
    """Report an exit to a missing stage, if the source has enough of the disc to show that."""
    if not (isinstance(file.format, Stage) and (exits := file.child("SCLS.bin"))):
        return
    if not (stages := file.find_above("res", "Stage")):
        return
    records, size = exits.data.read(), RECORD_SIZES[b"SCLS"]
    for row, at in enumerate(range(0, len(records) - size + 1, size), 2):
        if (stage := names.decode(records[at : at + 8])) and not stages.child(stage):
            yield exits.warning(
                f'row {row} is an exit to "{stage}", which is no folder of res/Stage; correct the name', stage
            )


def stages_stay(folder: GameFile) -> Iterator[Finding]:
    if folder.original and folder.is_named("stage") and folder.parent and folder.parent.is_named("res"):
        for stage in folder.original.children():
            if not folder.child(stage.name):
                yield stage.warning("this stage is gone; change every exit that leads to it")


def characters_are_read_rightly(file: GameFile) -> Iterator[Finding]:
    """Report misread characters. Just the bytes 0x80 to 0x9F start a pair, in all but Europe's game."""
    lines = _lines(file)
    boot = file.find_above("sys", "boot.bin") if lines else None
    region = boot.data.read(_REGION_AT, 1) if boot else None
    for line in lines:
        for character in line.misread:
            cause = f'row {line.row}: the game misreads "{character}", and the text after it; use another'
            yield file.error(cause, character)
        for character in line.european if region != b"P" else "":
            report = file.error if region in _REGIONS_THAT_READ_PAIRS else file.warning
            yield report(
                f'row {line.row}: all but the European game take "{character}" for half of a Japanese '
                "character; use plain quotes, hyphens and dots",
                character,
            )


def messages_fit_their_buffers(file: GameFile) -> Iterator[Finding]:
    for line in _lines(file):
        for what, size, limit in (
            ("text", line.size, _TEXT_BUFFER),
            ("choice", max(line.choice_sizes, default=0), _CHOICE_BUFFER),
        ):
            if size >= limit:  # the buffer holds its NUL too
                cause = (
                    f"row {line.row}: its {what} takes {size} bytes, and the game's buffer holds {limit - 1}"
                )
                yield file.warning(f"{cause}; shorten it", (what, line.id))


def messages_keep_their_choices(file: GameFile) -> Iterator[Finding]:
    lines = _lines(file)
    offered = {line.id: len(line.choice_sizes) for line in reversed(_lines(file.original) if lines else [])}
    for line in lines:
        if len(line.choice_sizes) < (had := offered.pop(line.id, 0)):
            yield file.warning(
                f"row {line.row}: it offered {had} choices, and the game may still wait for an answer; "
                "put its code for them back"
            )


def messages_can_be_found(file: GameFile) -> Iterator[Finding]:
    """Report a repeated or missing id. The game takes the first message that has the id it wants."""
    lines = _lines(file)
    first_rows = {line.id: line.row for line in reversed(lines)}
    for line in lines:
        if line.id and (first := first_rows[line.id]) != line.row:  # nothing can lead to an id of 0
            cause = f"row {line.row}: the game never shows it, as row {first} has its id; give it another"
            yield file.error(cause, ("id", line.id))
        if line.next_id and line.next_id not in first_rows:
            cause = f"row {line.row}: no message has its next_id, {line.next_id}; change that, or make it 0"
            yield file.error(cause, ("next_id", line.next_id))


def _lines(file: GameFile | None) -> list[Line]:
    return file.format.lines() if file and isinstance(file.format, Dialogue) else []


def files_keep_their_indexes(archive: GameFile) -> Iterator[Finding]:
    """Report shifted indexes in an object's archive. A loose archive may be one, so it gets a warning."""
    is_placed = any(folder.is_named("res") for folder in archive.ancestors())
    if not archive.original or (is_placed and not _is_an_objects(archive)):
        return
    old, new = _indexes(archive.original), _indexes(archive)
    if shifted := [path for path in old if new.get(path, old[path]) != old[path]]:
        first, others = shifted[0], f" and {len(shifted) - 1:,} more" * (len(shifted) > 1)
        cause = f"indexes shift for {first} ({old[first]} to {new[first]}){others}"
        if _is_an_objects(archive):
            yield archive.error(
                f"{cause}, so the game fetches the wrong files; "
                "add at most two files to a folder, and delete files but no folder"
            )
        else:
            yield archive.warning(f"{cause}, which breaks an archive of res/Object; mod it on the whole disc")


def objects_keep_their_files(archive: GameFile) -> Iterator[Finding]:
    if not (archive.original and _is_an_objects(archive) and (new := _indexes(archive))):
        return
    cause = "it is deleted, so code that asks for its index gets nothing; revert it if the game stops"
    kept = set(new.values())
    for path, index in _indexes(archive.original).items():
        if path not in new and index not in kept:
            yield archive.warning(cause)._replace(path=(*archive.path, *path.split("/")))


def _is_an_objects(archive: GameFile) -> bool:
    return bool(archive.parent and archive.parent.is_named(OBJECT_FOLDER))


def _indexes(archive: GameFile) -> dict[str, int]:
    if not isinstance(archive.format, Rarc):
        return {}
    shape = Shape.of(archive.format.entries(Context()))
    return {shape.path(place): index for index, place in shape.files.items()}


def archives_fit_in_memory(archive: GameFile) -> Iterator[Finding]:
    """Report the growth of Link's archives and the boat's, which stay loaded beside one cutscene's."""
    if not (archive.is_named(*_RESIDENT_ARCHIVES) or _is_cutscene(archive)):
        return
    siblings = list(archive.parent.children()) if archive.parent else [archive]
    loaded = [file for file in siblings if file.is_named(*_RESIDENT_ARCHIVES)]
    loaded += sorted(filter(_is_cutscene, siblings), key=_growth)[-1:]
    if (growth := sum(map(_growth, loaded))) > _SPARE_MEMORY:
        grown = ", ".join(file.name for file in loaded if _growth(file) > 0)
        yield max(loaded, key=_growth).warning(
            f"the archives that share memory have grown by {growth:,} bytes ({grown}), "
            f"and the game has been seen to crash past {_SPARE_MEMORY:,}; make them smaller"
        )


def _is_cutscene(file: GameFile) -> bool:
    return file.name.lower().startswith("demo") and file.name.lower().endswith(".arc")


def _growth(file: GameFile) -> int:
    return file.data.size - file.original.data.size if file.original else 0


def animations_fit_their_buffers(file: GameFile) -> Iterator[Finding]:
    """Report one of Link's animations past a buffer. Only the game's code knows which one it uses."""
    if not any(archive.is_named("lkanm.arc") for archive in file.ancestors()):
        return
    if not (buffers := _ANIMATION_BUFFERS.get(magic := file.data.read(0, 8))):
        return
    size, remedy = file.data.size, "shorten it, or give it fewer keys"
    if size > buffers[-1]:
        yield file.error(
            f"its {size:,} bytes outgrow the largest buffer for its kind, of {buffers[-1]:,}; {remedy}",
            "size",
        )
    elif file.original and (passed := [one for one in buffers if file.original.data.size <= one < size]):
        yield file.warning(f"its {size:,} bytes outgrow a buffer of {passed[0]:,} that it may use; {remedy}")
    if magic == b"J3D1bck1" and (sounds := _sound_count(file)) > _MAX_SOUNDS:
        yield file.error(
            f"it has {sounds} sounds, and their buffer holds {_MAX_SOUNDS}; remove some", "sounds"
        )


def _sound_count(animation: GameFile) -> int:
    (at,) = animation.data.unpack(_SOUNDS_POINTER)
    return int(animation.data.unpack(_SOUND_COUNT, at)[0]) if 0 < at < animation.data.size else 0


def animations_keep_their_kind(file: GameFile) -> Iterator[Finding]:
    """Report an animation of another kind than the one that it replaces, since the game's code assumes it."""
    old, new = (one.format if one else None for one in (file.original, file))
    if isinstance(old, Animation) and isinstance(new, Animation) and old.kind != new.kind:
        yield file.error(f"the game expects a {old.kind.name}, and this is a {new.kind.name}; revert it")


def skeletons_keep_their_joints(file: GameFile) -> Iterator[Finding]:
    """Report a model or a BCK with another number of joints. Code and animations take joints by number."""
    old, new = (_joint_count(one) for one in (file.original, file))
    if old is not None and new is not None and old != new:
        yield file.warning(
            f"it has {new} joints where it had {old}, and the game takes them by number; "
            "use one that was made for this skeleton, or change the model and all its BCKs alike"
        )


def _joint_count(file: GameFile | None) -> int | None:
    with suppress(Damaged):
        return file.format.joint_count() if file and isinstance(file.format, Animation | J3d) else None
    return None


RULES: list[Rule] = [
    chunks_suit_their_loader,
    references_lead_to_rows,
    collision_leads_to_rows,
    exits_lead_to_stages,
    stages_stay,
    characters_are_read_rightly,
    messages_fit_their_buffers,
    messages_keep_their_choices,
    messages_can_be_found,
    files_keep_their_indexes,
    objects_keep_their_files,
    archives_fit_in_memory,
    animations_fit_their_buffers,
    animations_keep_their_kind,
    skeletons_keep_their_joints,
]
