"""The rules for what breaks God Hand."""

from collections.abc import Iterator
from itertools import takewhile

from gdfs.core.errors import FormatError
from gdfs.formats.base import Facts
from gdfs.formats.findings import Finding, GameFile, Rule
from gdfs.formats.godhand.bank import Bank
from gdfs.formats.godhand.dat import TaggedDat
from gdfs.formats.godhand.executable import MAX_GROWTH, RETAIL, STEP, buffer_sizes
from gdfs.formats.godhand.model import Model
from gdfs.formats.godhand.models.layout import Tables
from gdfs.formats.godhand.models.textures import NO_PICTURE, Textures
from gdfs.formats.godhand.motion import CHANNELS, HEADER, WHOLE_OBJECT, Motion
from gdfs.formats.godhand.rooms.tables import Areas, Doors, Enemies, Objects
from gdfs.formats.godhand.sequence import EventSequence
from gdfs.formats.layout import align

_EXECUTABLE = "SLUS_215.03"
_BUFFER_OF = {
    **{f"pl{number}.dat": "player_buffer" for number in ("00", "02", "05", "07", "0e", "0f", "10", "11")},
    **{f"pl{number}.dat": "second_buffer" for number in ("01", "06", "08", "12")},
}
_EDITORS_FORMATS = {b"glTF": "a .glb", b"\x89PNG": "a PNG", b"RIFF": "a WAV"}
_MAX_ENEMIES = 64
_MAX_SEQUENCES = 8  # of one motion, which often has one or three
_MAX_NAMED = 3
_EXIT = "1"  # the type of a trigger area


def players_fit_their_buffers(file: GameFile) -> Iterator[Finding]:
    """Report a player's file past its buffer. The game reads it whole, and overwrites the heap."""
    if _is_player(file):
        yield from _overrun(file)
    elif file.is_named(_EXECUTABLE.lower()) and file.parent:  # which says how large the buffers are
        for name in _BUFFER_OF:
            if (player := file.parent.find("_DATA.AFS", "pl", name)) and _is_player(player):
                yield from _overrun(player)


def buffer_facts(file: GameFile) -> Facts:
    """Return the size of a player's buffer and the room that is left in it, or nothing for another file."""
    if not _is_player(file):
        return {}
    limit = _buffer_size(file)
    return {"buffer": limit, "room_left": limit - file.data.size}


def _is_player(file: GameFile) -> bool:
    """Return whether a file is one of the player's. Other games have the same names, in other formats."""
    return file.is_named(*_BUFFER_OF) and isinstance(file.format, TaggedDat)


def _buffer_size(player: GameFile) -> int:
    executable = player.find_above(_EXECUTABLE)
    sizes = (buffer_sizes(executable.data) if executable else None) or RETAIL
    return int(getattr(sizes, _BUFFER_OF[player.name.lower()]))


def _overrun(player: GameFile) -> Iterator[Finding]:
    buffer, size = _BUFFER_OF[player.name.lower()], player.data.size
    retail = getattr(RETAIL, buffer)
    if size <= retail or size <= (limit := _buffer_size(player)):  # no executable has less, so it is not read
        return
    if size <= retail + MAX_GROWTH:
        remedy = (
            f"make it smaller or, on the US disc, set {buffer} to {align(size, STEP)} in {_EXECUTABLE}.json"
        )
    else:
        remedy = (
            f"make it smaller, since {_EXECUTABLE}.json raises the buffer to {retail + MAX_GROWTH:,} at most"
        )
    yield player.error(
        f"it is {size - limit:,} bytes past the game's buffer of {limit:,}, which hangs the game"
        f"{_largest_changes(player)}; {remedy}",
        key="overrun",
    )


def _largest_changes(player: GameFile) -> str:
    """Return words for the entries that grew the most or, with no original, for the largest."""
    growth = {
        entry.name: entry.data.size - (entry.original.data.size if entry.original else 0)
        for entry in player.children()
    }
    largest = sorted((name for name in growth if growth[name] > 0), key=lambda name: -growth[name])
    template = "{} grew by {:,}" if player.original else "{} takes {:,}"
    listed = ", ".join(template.format(name, growth[name]) for name in largest[:_MAX_NAMED])
    return f" ({listed})" if listed else ""


def entries_are_sound(file: GameFile) -> Iterator[Finding]:
    """Report a model or a motion whose tables are damaged, although its header lets it open."""
    try:
        if isinstance(file.format, Model):
            Tables(file.data)
        elif isinstance(file.format, Motion):
            file.format.tracks(WHOLE_OBJECT)
    except FormatError as error:
        yield file.error(f"it is cut off or damaged ({error}); revert it, or save a whole file", "damage")


def entries_are_the_games_own_formats(file: GameFile) -> Iterator[Finding]:
    """Report a .glb, PNG or WAV in a DAT. Over a readable entry, `stays_readable` reports it."""
    if not (file.parent and isinstance(file.parent.format, TaggedDat)) or file.format:
        return
    if not (file.original and file.original.format) and (kind := _EDITORS_FORMATS.get(file.data.read(0, 4))):
        yield file.error(f"it is {kind}, which the game cannot read; revert it, and save that over a view")


def models_have_their_motions_bones(dat: GameFile) -> Iterator[Finding]:
    """Report a model that is too small for a motion: the DAT's largest, or one that used to fit."""
    changed = _to_compare(dat, ".mot", with_all_if=".md")
    if not (changed and (models := _figures(dat))):
        return
    motions = {entry.name: _bones_driven_by(entry) for entry in changed}
    largest = max(models, key=models.__getitem__)
    for model, bones in models.items():
        had = _bones_of(model.original)
        for motion, driven in motions.items():
            if driven > bones and (model is largest or driven <= had):
                yield model.error(
                    f"it has {bones} bones, but {motion} drives {driven}; "
                    "give the model the skeleton that its motions were made for",
                    key=motion,
                )


def _to_compare(dat: GameFile, *suffixes: str, with_all_if: str) -> list[GameFile]:
    """Return a DAT's changed entries with these tags, or all with them if a `with_all_if` has changed."""
    changed = list(dat.changed_children()) if isinstance(dat.format, TaggedDat) else []
    entries = dat.children() if any(entry.name.endswith(with_all_if) for entry in changed) else changed
    return [entry for entry in entries if entry.name.endswith(suffixes)]


def _tagged(dat: GameFile, suffix: str) -> list[GameFile]:
    return [entry for entry in dat.children() if entry.name.endswith(suffix)]


def _figures(dat: GameFile) -> dict[GameFile, int]:
    """Return a DAT's figures, each with how many bones it has."""
    return {model: bones for model in _tagged(dat, ".md") if (bones := _bones_of(model))}


def _tables_of(file: GameFile | None) -> Tables | None:
    """Return a model's tables, or None for a damaged one and for anything else."""
    try:
        return Tables(file.data) if file and isinstance(file.format, Model) else None
    except FormatError:
        return None


def _bones_of(file: GameFile | None) -> int:
    """Return how many bones a figure has, or 0 for anything else."""
    model = _tables_of(file)
    return len(model.bones) if model and not model.is_room else 0


def _bones_driven_by(file: GameFile) -> int:
    """Return how many bones a model needs to play a motion, or 0 for anything else."""
    tracks = file.format.table() if isinstance(file.format, Motion) else ()
    return max((track.bone + 1 for track in tracks if track.channel < CHANNELS), default=0)


def banks_have_their_models_pictures(dat: GameFile) -> Iterator[Finding]:
    """Report a model's picture that no bank of its DAT has. The game may lend it another DAT's bank."""
    models = _to_compare(dat, ".md", ".scr", with_all_if=".tm3")
    banks = [bank for bank in _tagged(dat, ".tm3") if isinstance(bank.format, Bank)] if models else []
    known = {number for bank in banks for number in Textures(bank.name, bank.data).numbers()}
    for model in models if banks else ():
        if (tables := _tables_of(model)) and (lacking := {*tables.textures} - known - {NO_PICTURE}):
            cause = f"it uses picture {max(lacking):03}, which its bank lacks"
            yield model.warning(f"{cause}; add that, or use the bank that the model was made for")


def sequences_advance(file: GameFile) -> Iterator[Finding]:
    """Report a speed at which a motion never gets past the row's frames."""
    for row, factor in enumerate(file.format.speeds() if isinstance(file.format, EventSequence) else (), 1):
        if factor <= 0:
            cause = f"speed, row {row}: at a factor of {factor:g} the move never ends"
            yield file.error(f"{cause}; raise it", "speed")


def sequences_fit_their_motions(file: GameFile) -> Iterator[Finding]:
    """Report a sequence's frames that lie past the end of its motion, when either of the two changes."""
    dat = file.parent
    if not (dat and isinstance(file.format, Motion | EventSequence) and isinstance(dat.format, TaggedDat)):
        return
    slot = int(file.name.partition(".")[0])
    if isinstance(file.format, EventSequence):
        slot -= len(_sequences_from(dat, slot, step=-1))
    if not ((motion := dat.child(f"{slot:03}.mot")) and isinstance(motion.format, Motion)):
        return
    _, frames, *_ = motion.data.unpack(HEADER)
    for entry in _sequences_from(dat, slot + 1, step=1) if isinstance(file.format, Motion) else [file]:
        for place, frame in entry.format.frames() if isinstance(entry.format, EventSequence) else ():
            if frame >= frames:
                cause = f"{place}: {motion.name} ends at frame {frames - 1}, and never reaches {frame}"
                yield entry.warning(f"{cause}; lower it", frame)


def _sequences_from(dat: GameFile, slot: int, step: int) -> list[GameFile]:
    """Return the run of sequences that starts at a slot. A motion's own are in the slots after it."""
    entries = (dat.child(f"{slot + step * number:03}.seq") for number in range(_MAX_SEQUENCES))
    return list(filter(None, takewhile(bool, entries)))


def sequences_fit_their_models(dat: GameFile) -> Iterator[Finding]:
    """Report an effect that starts on a bone which no model of the DAT has."""
    sequences = _to_compare(dat, ".seq", with_all_if=".md")
    bones = max(_figures(dat).values(), default=0) if sequences else 0
    for entry in sequences if bones else ():
        for place, bone in entry.format.bones() if isinstance(entry.format, EventSequence) else ():
            if bone >= bones:
                cause = f"{place}: the model's bones end at {bones - 1}, and it has no bone {bone}"
                yield entry.warning(f"{cause}; name another", bone)


def enemies_fit_their_list(file: GameFile) -> Iterator[Finding]:
    """Report an EMS with more enemies than the game has room for."""
    if isinstance(file.format, Enemies) and (enemies := file.format.count) > _MAX_ENEMIES:
        cause = f"it has {enemies} enemies, and the game's list holds {_MAX_ENEMIES}"
        yield file.error(f"{cause}; remove {enemies - _MAX_ENEMIES}", "count")


def rooms_name_files_of_the_disc(file: GameFile) -> Iterator[Finding]:
    """Report an enemy, an object or a door whose file the disc lacks."""
    if isinstance(file.format, Enemies):
        stems = {row: f"em{int(cell, 16):02x}" for row, cell in file.format.cells("family").items()}
    elif isinstance(file.format, Doors):
        stems = {row: f"r{int(cell, 16):03x}" for row, cell in file.format.cells("room").items()}
    elif isinstance(file.format, Objects):
        stems = file.format.cells("model")
    else:
        return
    archive = next((folder for folder in file.ancestors() if folder.is_named("_data.afs")), None)
    if archive and archive.child("pl"):  # without GODHAND.FST, its files have no names
        for stem, row in {stem: row for row, stem in reversed(stems.items())}.items():
            if not any(folder.child(f"{stem}.dat") for folder in archive.children()):
                yield file.warning(f"row {row}: the disc has no {stem}.dat; name another, or add it", stem)


def exits_have_doors(dat: GameFile) -> Iterator[Finding]:
    """Report an exit whose door is past the end of the room's JMP."""
    tables = _to_compare(dat, ".sca", with_all_if=".jmp")
    doors = [one.format for one in _tagged(dat, ".jmp")] if tables else []
    counts = [table.count for table in doors if isinstance(table, Doors)]
    for entry in tables if counts else ():
        if not isinstance(entry.format, Areas):
            continue
        types = entry.format.cells("type")
        for row, door in entry.format.cells("door").items():
            if types[row] == _EXIT and int(door) >= max(counts):
                cause = f"row {row}: the room's JMP has no door {door}, counting from 0"
                yield entry.warning(f"{cause}; name another, or add it", door)


def nothing_needed_is_deleted(folder: GameFile) -> Iterator[Finding]:
    """Report the deletion of an entry of a player's DAT, or of GODHAND.FST."""
    if not folder.original:
        return
    if _is_player(folder):
        for entry in folder.original.children():
            if not folder.child(entry.name):
                yield entry.warning("it is deleted, but the game may still ask for it; revert it if it hangs")
    elif (table := folder.original.child("GODHAND.FST")) and not folder.child(table.name):
        yield table.warning("it is deleted, but the game finds its files by it; revert that")


RULES: list[Rule] = [
    players_fit_their_buffers,
    entries_are_sound,
    entries_are_the_games_own_formats,
    models_have_their_motions_bones,
    banks_have_their_models_pictures,
    sequences_advance,
    sequences_fit_their_motions,
    sequences_fit_their_models,
    enemies_fit_their_list,
    rooms_name_files_of_the_disc,
    exits_have_doors,
    nothing_needed_is_deleted,
]
