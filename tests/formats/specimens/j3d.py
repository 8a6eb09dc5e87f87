from gdfs.demo import lighthouse


def documents():
    return {f"J3D or DZB, {path.removeprefix('loose/')}": data for path, data in lighthouse.files().items()}
