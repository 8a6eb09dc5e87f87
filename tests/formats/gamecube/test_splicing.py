from random import Random

import pytest
from crunch64 import yaz0

from gdfs.core.blob import Blob
from gdfs.formats.gamecube.compression import CODECS
from gdfs.jobs.copies import copies


def content_of(random):
    parts = [random.randbytes(random.choice([1, 3, 8, 40])) for _ in range(30)] + [bytes(400)]
    return b"".join(random.choices(parts, k=random.choice([1, 30, 600])))


@pytest.mark.parametrize("seed", range(60))
def test_a_spliced_stream_unpacks_to_its_content(seed):
    random = Random(seed)
    new = old = content_of(random)
    for _ in range(random.randrange(1, 5)):
        at, start = random.randrange(len(new) + 1), random.randrange(len(old))
        inserted = random.choice([random.randbytes(random.randrange(1, 20)), old[start : start + 900]])
        new = new[:at] + inserted + new[at + random.choice([0, 1, 500]) :]
    shared = copies(Blob.of(old), Blob.of(new))
    stream = CODECS[b"Yaz0"].pack_like(Blob.of(new), Blob.of(bytes(yaz0.compress(old))), shared).read()
    assert bytes(yaz0.decompress(stream)) == new


def test_the_rest_of_the_old_stream_is_kept():
    old = b"".join(content_of(Random(seed)) for seed in range(20))
    like, new = bytes(yaz0.compress(old)), b"start" + old
    assert like[2000:-40] not in bytes(yaz0.compress(new))
    stream = CODECS[b"Yaz0"].pack_like(Blob.of(new), Blob.of(like), [(5, len(old), 0)]).read()
    assert like[2000:-40] in stream
