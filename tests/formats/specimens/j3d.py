from tests.small_games import loose


def documents():
    return {f"J3D or DZB, {name}": loose(name) for name in ("lighthouse.bdl", "lighthouse.bmt", "island.dzb")}
