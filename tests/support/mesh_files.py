"""Small mesh files, written here from the formats' specifications."""

import base64
import json
import struct

import numpy as np

# A unit square, and a triangle beside it whose UVs make a seam along the edge that they share.
OBJ = b"""# a comment
mtllib absent.mtl
v 0 0 0
v 1 0 0
v 1 1 0
v 0 1 0
vt 0 0
vt 1 0
vt 1 1
vt 0 1
vn 0 0 1
o square
usemtl red
f 1/1/1 2/2/1 3/3/1 4/4/1
o wing
v 2 0.5 0
f 2/1 -1/2 3/4
"""
POINTS = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0.5, 0)])
POLYGONS = [(0, 1, 2, 3), (1, 4, 2)]
TRIANGLES = POINTS[[(0, 1, 2), (0, 2, 3), (1, 4, 2)]]


def ply(format, polygons=POLYGONS):
    head = (
        f"ply\nformat {format} 1.0\ncomment made by a test\nelement vertex 5\n"
        + "".join(f"property float {name}\n" for name in ("x", "y", "z", "s", "t", "confidence"))
        + "property uchar red\nproperty uchar green\nproperty uchar blue\n"
        + f"element face {len(polygons)}\nproperty list uchar int vertex_indices\nproperty short flags\nend_header\n"
    )
    rows = [("6f3B", (*point, point[0] / 2, point[1], 0.5, 255, 51, 0)) for point in POINTS.tolist()]
    rows += [(f"B{len(polygon)}ih", (len(polygon), *polygon, 7)) for polygon in polygons]
    if format == "ascii":
        return (head + "".join(" ".join(map(str, row)) + "\n" for _, row in rows)).encode()
    return head.encode() + b"".join(struct.pack("<>"["big" in format] + code, *row) for code, row in rows)


def stl(binary):
    if binary:
        facets = (struct.pack("<12fH", 0, 0, 0, *corners.ravel(), 0) for corners in TRIANGLES)
        return b"solid, though binary".ljust(80) + struct.pack("<I", 3) + b"".join(facets)
    loops = ("".join("  vertex {:e} {:e} {:e}\n".format(*corner) for corner in corners) for corners in TRIANGLES)
    facets = "".join(f"facet normal 0 0 0\n outer loop\n{loop} endloop\nendfacet\n" for loop in loops)
    return f"solid Vertex part\n{facets}endsolid Vertex part\n".encode()


class Gltf:
    def __init__(self):
        self.root, self.data = {"asset": {"version": "2.0"}, "bufferViews": [], "accessors": []}, b""

    def view(self, array, **more):
        self.root["bufferViews"].append({"buffer": 0, "byteOffset": len(self.data), "byteLength": array.nbytes, **more})
        self.data += array.tobytes() + b"\0" * (-array.nbytes % 4)
        return len(self.root["bufferViews"]) - 1

    def accessor(self, values, dtype="f4", **more):
        array = np.array(values, dtype)
        kind = ("SCALAR", f"VEC{array.shape[-1]}", "MAT4")[array.ndim - 1]
        component = {"u1": 5121, "u2": 5123, "f4": 5126}[dtype]
        described = {"bufferView": self.view(array), "componentType": component, "count": len(array), "type": kind}
        self.root["accessors"].append({**described, **more})
        return len(self.root["accessors"]) - 1

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps({**self.root, "buffers": [{"byteLength": len(self.data), "uri": uri}]}, indent=1).encode()

    def binary(self):
        text = json.dumps({**self.root, "buffers": [{"byteLength": len(self.data)}]}).encode()
        chunks = (b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self.data)
        body = b"".join(struct.pack("<I", len(chunk)) + kind + chunk for kind, chunk in chunks)
        return b"glTF" + struct.pack("<2I", 2, 12 + len(body)) + body


def gltf(**primitive):
    made = Gltf()
    indices = made.accessor([0, 1, 2, 0, 2, 3, 1, 4, 2], "u2")
    primitive = {"attributes": {"POSITION": made.accessor(POINTS)}, "indices": indices, **primitive}
    made.root |= {"meshes": [{"primitives": [primitive]}], "nodes": [{"mesh": 0}], "scenes": [{"nodes": [0]}]}
    return made


TEXT = {"a.obj": OBJ, "a.ply": ply("ascii"), "a.stl": stl(False), "a.gltf": gltf().text()}
BINARY = {
    "b.ply": ply("binary_little_endian"),
    "c.ply": ply("binary_big_endian"),
    "b.stl": stl(True),
    "b.glb": gltf().binary(),
}
FILES = TEXT | BINARY
