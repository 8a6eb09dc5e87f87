"""Edits of a .glb's animations, as an animator's program would make them. It shares no code with gdfs."""

import numpy as np


def samplers(glb, clip=0):
    """By the name of the node, and the path."""
    animation = glb.json["animations"][clip]
    return {
        (glb.json["nodes"][channel["target"]["node"]]["name"], channel["target"]["path"]): animation[
            "samplers"
        ][channel["sampler"]]
        for channel in animation["channels"]
    }


def key(glb, name, path, times, values, clip=0, **more):
    """Replace or add a channel."""
    animation = glb.json["animations"][clip]
    target = {"node": glb.json["nodes"].index(glb.node(name)), "path": path}
    animation["channels"] = [channel for channel in animation["channels"] if channel["target"] != target]
    animation["channels"].append({"sampler": len(animation["samplers"]), "target": target})
    arrays = {"input": glb.put(np.array(times, float)[:, None]), "output": glb.put(np.array(values, float))}
    animation["samplers"].append(arrays | more)
    return glb


def change(glb, name, path, edit, clip=0):
    sampler = samplers(glb, clip)[name, path]
    sampler["output"] = glb.put(np.array(edit(glb.get(sampler["output"])), float))
    return glb


def about(axis, angle):
    """The quaternion of a turn about an axis, numbered from 0."""
    angle = np.asarray(angle, float)[..., None]
    return np.eye(4)[axis] * np.sin(angle / 2) + np.eye(4)[3] * np.cos(angle / 2)


def product(a, b):
    a, b = np.broadcast_arrays(a, b)
    (u, s), (v, t) = ((q[..., :3], q[..., 3:]) for q in (a, b))
    return np.concatenate([s * v + t * u + np.cross(u, v), s * t - (u * v).sum(-1, keepdims=True)], -1)


def turn(glb, name, axis, angle, clip=0):
    """Turn a joint further about one of its own axes, in every key."""
    return change(glb, name, "rotation", lambda rows: product(rows, about(axis, angle)), clip)


def export(glb, rate, *, speed=1, seconds=None, start=0):
    """Sample the first animation at whole frames of another rate, as Blender does."""
    stored = samplers(glb).values()
    seconds = seconds or max(glb.get(sampler["input"]).max() for sampler in stored) / speed
    times = np.arange(int(seconds * rate + 1e-4) + 1) / rate
    for sampler in stored:
        known, rows = glb.get(sampler["input"])[:, 0], glb.get(sampler["output"])
        rows = np.stack([np.interp(speed * times, known, column) for column in rows.T], 1)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True) if rows.shape[1] == 4 else 1
        sampler["input"], sampler["output"] = glb.put(start + times[:, None]), glb.put(rows)
    return glb


def frame_count(glb, clip=0):
    return max(glb.json["accessors"][sampler["input"]]["count"] for sampler in samplers(glb, clip).values())


def matrices(glb, names, clip=0):
    """Where these nodes are in the scene, by key and node. Every channel has a key a frame, or only one."""
    count, keyed = frame_count(glb, clip), samplers(glb, clip)
    placed, waiting = {}, [(root, np.eye(4)) for root in glb.json["scenes"][0]["nodes"]]
    for index, above in waiting:
        node = glb.json["nodes"][index]
        translation, rotation, scale = (
            glb.get(keyed[node["name"], path]["output"])
            if (node["name"], path) in keyed
            else np.array([node.get(path, still)])
            for path, still in (("translation", (0, 0, 0)), ("rotation", (0, 0, 0, 1)), ("scale", (1, 1, 1)))
        )
        cross, local = np.cross(np.eye(3), rotation[:, None, :3]), np.tile(np.eye(4), (count, 1, 1))
        local[:, :3, :3] = (np.eye(3) + 2 * rotation[:, 3:, None] * cross + 2 * cross @ cross) * scale[
            :, None
        ]
        local[:, :3, 3] = translation
        placed[node["name"]] = above @ local
        waiting += [(child, placed[node["name"]]) for child in node.get("children", ())]
    return np.stack([placed[name] for name in names], 1)


def strays(one, other, names):
    """How far apart two files put these nodes, by key and node."""
    return np.linalg.norm((matrices(one, names) - matrices(other, names))[..., :3, 3], axis=-1)
