from struct import pack

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import text
from gdfs.formats.windwaker.stage import RECORD_SIZES


def documents():
    kinds = "TRES SCLS EVNT Pale FLOR LBNK MECO"
    return {
        "dialogue": text.files()["loose/island.bmg"],
        "dialogue, Japanese": text.bmg(
            [("表のソファ".encode("cp932"), text.message_fields(1)), (None, text.message_fields(0))],
            encoding=0,
        ),
        "dialogue, another game's": text.bmg([(b"Hi\x1a\x05\0\0\0", pack(">I", 7)), (b"", bytes(4))]),
        "stage, many kinds": cube.stage(
            {tag: [bytes(range(65, 65 + RECORD_SIZES[tag.encode()]))] * 2 for tag in kinds.split()}
        ),
    }
