"""Image files. Those that are read are built here from their specifications, or by another library."""

import io
import itertools
import struct
import zlib

import numpy as np
import OpenEXR
import pytest
from PIL import Image, ImageOps

from ..support.checks import raises

RANDOM = np.random.default_rng(5)
SMOOTH = np.dstack([*np.mgrid[:24, :40] * 6, np.full((24, 40), 90)]).astype("u1")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(data, name="image"):
    with open(name, "wb") as file:
        file.write(data)
    return name


def content(name):
    with open(name, "rb") as file:
        return file.read()


def png(values, depth, colour, size=None, **chunks):
    height, width = values.shape[:2]
    bits = (values.reshape(height, -1, 1) >> np.arange(depth)[::-1] & 1).reshape(height, -1)
    rows = b"".join(b"\0" + row.tobytes() for row in np.packbits(bits, axis=1))
    header = struct.pack(">IIBBBBB", *(size or (width, height)), depth, colour, 0, 0, 0)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}
    named = [name.encode() + data for name, data in parts.items()]
    framed = (struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part)) for part in named)
    return written(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def exr(channels, **header):
    OpenEXR.File({"type": OpenEXR.scanlineimage, **header}, dict(channels)).write("image")
    return "image"


def exif(orientation):
    tags = Image.Exif()
    tags[0x112] = orientation
    return tags


@pytest.mark.parametrize(
    "depth, colour", [(1, 0), (2, 0), (4, 0), *itertools.product((8, 16), (0, 2, 4, 6))], ids=lambda n: str(n)
)
def test_every_kind_of_png(dev, depth, colour):
    most = (1 << depth) - 1
    values = RANDOM.integers(0, most + 1, (5, 7, {0: 1, 2: 3, 4: 2, 6: 4}[colour]))
    wanted = {2: np.insert(values, 3, most, 2) if colour == 2 else None, 4: values[..., [0, 0, 0, -1]]}
    texture = dev.texture(png(values, depth, colour))
    assert texture.format == ("rgba" if colour else "r") + ("32float" if depth == 16 else "8unorm")
    assert np.allclose(texture.read() / (1 if depth == 16 else 255), wanted.get(colour, values) / most, 0, 1e-7)
    if colour in (0, 2):
        clear = dev.texture(png(values, depth, colour, tRNS=values[0, 0].astype(">u2").tobytes())).read()
        assert ((clear[..., 3] == 0) == (values == values[0, 0]).all(axis=2)).all()
        assert (clear[..., :3] == texture.read()[..., :3]).all()


@pytest.mark.parametrize("depth", [2, 8])
def test_a_palette_with_alpha(dev, depth):
    palette, places = RANDOM.integers(0, 256, (4, 4), "u1"), RANDOM.integers(0, 4, (5, 7))
    path = png(places, depth, 3, PLTE=palette[:, :3].tobytes(), tRNS=palette[:, 3].tobytes())
    assert (dev.texture(path).read() == palette[places]).all()


def test_a_format_says_what_16_bits_mean(dev):
    values = RANDOM.integers(0, 65536, (5, 7, 4))
    path = png(values, 16, 6)
    assert (dev.texture(path, format="rgba16uint").read() == values).all()
    assert (dev.texture(path, format="rgba8unorm").read() == np.rint(values / 257)).all()
    dev.texture(path).save("again.png")
    assert (dev.texture("again.png", format="rgba16uint").read() == values).all()
    assert (np.asarray(Image.open("again.png")) == values >> 8).all()


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_photos_are_upright_whatever_their_name(dev, kind):
    for orientation in range(10):
        Image.fromarray(SMOOTH).save("photo.exr", kind, exif=exif(orientation))
        with Image.open("photo.exr") as photo:
            assert (dev.texture("photo.exr").read()[..., :3] == ImageOps.exif_transpose(photo)).all()


def grey_inks():
    """An ICC profile in which all four inks print black, and fewer a lightness of 50, which is 119 in sRGB."""
    ramp, matrix = bytes(range(256)), (np.eye(3) * 65536).astype(">i4").tobytes()
    table = b"mft1\0\0\0\0\4\3\2\0" + matrix + ramp * 4 + b"\x80\x80\x80" * 15 + b"\0\x80\x80" + ramp * 3
    white = struct.pack(">3i", 63190, 65536, 54061)
    header = struct.pack(">I4xI12s12x4s28x", 144 + len(table), 0x02100000, b"prtrCMYKLab ", b"acsp") + white
    return header.ljust(128, b"\0") + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


def test_grey_and_cmyk_photos(dev):
    Image.fromarray(SMOOTH[..., 0]).save("grey.jpg", quality=100)
    assert np.allclose(dev.texture("grey.jpg").read(), SMOOTH[..., :1], atol=2)
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 51))
    cyan.save("inks.jpg")
    assert np.allclose(dev.texture("inks.jpg").read(), (0, 204, 204, 255), atol=2)
    cyan.save("inks.jpg", icc_profile=grey_inks())
    assert np.allclose(dev.texture("inks.jpg").read(), (119, 119, 119, 255), atol=3)
    cyan.save("inks.jpg", icc_profile=b"none")
    with raises("rhi-descriptor-invalid", "colour profile"):
        dev.texture("inks.jpg")


def test_files_are_layers_and_can_be_written(dev, tmp_path):
    for number in range(2):
        Image.fromarray(SMOOTH + number).save(f"{number}.png")
    assert (dev.texture(["0.png", tmp_path / "1.png"]).read()[..., :3] == [SMOOTH, SMOOTH + 1]).all()
    texture = dev.texture(tmp_path / "0.png", mipmaps=True)
    texture.write("1.png")
    assert texture.label == "0.png" and (texture.read()[..., :3] == SMOOTH + 1).all()
    with raises("rhi-descriptor-invalid", "'image'", "(1, 1, 1)"):
        dev.texture(["0.png", png(np.zeros((1, 1), int), 8, 0)])


def test_exr_channels(dev):
    r, g, b, a = planes = RANDOM.normal(0, 100, (4, 5, 7)).astype("f4")
    one = np.ones_like(r)
    for channels, format, wanted in [
        (dict(zip("RGBA", planes.astype("f2"), strict=True)), "rgba16float", planes.astype("f2")),
        ({"R": r, "G": g, "B": b, "Z": a, "albedo.R": a, "albedo.G": a}, "rgba32float", [r, g, b, one]),
        ({"view.R": r, "view.G": g, "view.B": b, "depth.Z": a}, "rgba32float", [r, g, b, one]),
        ({"Y": r, "A": a}, "rgba32float", [r, r, r, a]),
        ({"Z": r}, "r32float", [r]),
        ({"id": r.view("u4")}, "r32uint", [r.view("u4")]),
    ]:
        texture = dev.texture(exr(channels))
        assert texture.format == format and (texture.read() == np.dstack(list(wanted))).all()
    with raises("rhi-descriptor-invalid", "left.Y, right.Y"):
        dev.texture(exr({"left.Y": r, "right.Y": g}))
    with raises("rhi-descriptor-invalid", "BY, RY, Y"):
        dev.texture(exr({"Y": r, "RY": g, "BY": b}))


def test_an_exr_shows_its_display_window(dev):
    values, wanted = RANDOM.random((3, 4), "f4"), np.zeros((5, 6), "f4")
    wanted[1:4, :3] = values[:, 1:]
    windows = {"dataWindow": ((-1, 1), (2, 3)), "displayWindow": ((0, 0), (5, 4))}
    path = exr({"Y": values}, **{name: tuple(np.array(box, "i4")) for name, box in windows.items()})
    assert (dev.texture(path).read()[..., 0] == wanted).all()


def test_radiance_in_every_orientation(dev):
    rgbe = RANDOM.integers(120, 140, (9, 10, 4), "u1")
    wanted = rgbe[..., :3] * 2.0 ** (rgbe[..., 3:] - 136.0)
    for size, stored in {
        b"-Y 9 +X 10": rgbe,
        b"+Y 9 +X 10": rgbe[::-1],
        b"-Y 9 -X 10": rgbe[:, ::-1],
        b"+X 10 +Y 9": np.rot90(rgbe, -1),
    }.items():
        length = stored.shape[1]
        runs = (bytes([2, 2, 0, length]) + b"".join(bytes([length, *part]) for part in row.T) for row in stored)
        for pixels in stored.tobytes(), b"".join(runs) + b"\n":
            path = written(b"#?RGBE\n# made by hand\nFORMAT=32-bit_rle_rgbe\n\n" + size + b"\n" + pixels)
            assert (dev.texture(path).read()[..., :3] == wanted).all()
    with raises("rhi-descriptor-invalid", "XYZ"):
        dev.texture(written(content(path).replace(b"rgbe", b"xyze")))


def test_saved_bytes_are_what_pillow_reads(dev):
    pixels = RANDOM.integers(0, 256, (5, 7, 4), "u1")
    for format in "rgba8unorm", "bgra8unorm-srgb", "rgba8uint":
        dev.texture(pixels, format=format).save("a.PNG")
        assert (np.asarray(Image.open("a.PNG")) == pixels).all()
    dev.texture(pixels[..., :2]).save("a.png")
    assert (np.asarray(Image.open("a.png")) == pixels[..., :3] * (1, 1, 0)).all()
    dev.texture(pixels / 255).save("a.png", bits=8)
    assert (np.asarray(Image.open("a.png")) == pixels).all()
    dev.texture(pixels[..., 0] / 255).save("a.png")
    assert (np.asarray(Image.open("a.png")) == pixels[..., 0].astype(int) * 257).all()
    dev.texture(np.stack([pixels, ~pixels])).save("a.png", layer=1)
    assert (np.asarray(Image.open("a.png")) == ~pixels).all()
    for image in SMOOTH, SMOOTH[..., 0]:
        dev.texture(image / 255).save("a.jpg")
        assert np.allclose(np.asarray(Image.open("a.jpg")), image, atol=4)


@pytest.mark.parametrize("format", ["rgba32float", "rgba16float", "rg32float", "r16float", "r32uint"])
def test_an_exr_keeps_every_bit(dev, format):
    texture = dev.texture(
        RANDOM.bytes(35 * dev.texture(size=(1, 1), format=format).read().nbytes), size=(7, 5), format=format
    )
    texture.save("a.exr")
    again = dev.texture("a.exr")
    assert again.format == format and again.read().tobytes() == texture.read().tobytes()


def test_float_files_hold_linear_light(dev):
    dev.texture(np.full((2, 2, 4), 188, "u1"), format="rgba8unorm-srgb").save("a.exr")
    assert np.allclose(OpenEXR.File("a.exr").channels()["RGBA"].pixels, (0.5029, 0.5029, 0.5029, 188 / 255), atol=1e-4)
    for shape in (1, 1, 1), (300, 8, 3), (40, 300, 3):
        light = np.exp(RANDOM.normal(0, 5, shape))
        dev.texture(light).save("a.hdr")
        assert (abs(dev.texture("a.hdr").read()[..., :3] - light) <= light.max(axis=2, keepdims=True) / 127).all()


def test_a_refused_save_keeps_the_old_file(dev, tmp_path):
    bright, names = dev.texture([[-1, 0.5, 1e6]]), [written(b"old", f"a.{kind}") for kind in ("exr", "hdr", "png")]
    for texture, path, options, words in [
        (bright, "a.png", {}, "clip=True"),
        (bright, "a.hdr", {}, "-1 to 1e+06"),
        (bright, "a.exr", {"bits": 16}, "1e+06"),
        (bright, "a.png", {"bits": 32}, "8 or 16 bits"),
        (bright, "a.jpg", {"quality": 0}, "quality"),
        (bright, "a.bmp", {}, ".png, .jpg"),
        (bright, io.BytesIO(), {}, "a path"),
        (bright, "absent/a.exr", {}, "can be written"),
        (dev.texture([[np.nan]]), "a.png", {}, "NaN"),
        (dev.texture([[70000]]), "a.png", {}, "0 to 65535"),
        (dev.texture(size=(2, 2, 2)), "a.png", {}, "layer="),
    ]:
        with raises("rhi-descriptor-invalid", words):
            texture.save(path, **options)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == dict.fromkeys(names, b"old")
    dev.texture([[-1, 0.2, 9, np.nan]]).save("a.png", clip=True, bits=8)
    assert np.asarray(Image.open("a.png")).tolist() == [[0, 51, 255, 0]]


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.exr", "a.hdr"])
def test_a_file_that_is_cut_short(dev, name):
    dev.texture(RANDOM.random((40, 40, 3))).save(name)
    whole = content(name)
    for length in 5, 30, len(whole) // 2, len(whole) - 30:
        with raises("rhi-descriptor-invalid", "'image'", "a whole"):
            dev.texture(written(whole[:length]))


def test_what_is_no_image(dev):
    for path, words in [("absent.png", "no file"), (".", "no file"), (written(b"", "empty"), "empty")]:
        with raises("rhi-descriptor-invalid", words):
            dev.texture(path)
    with raises("rhi-descriptor-invalid", "git-lfs"):
        dev.texture(written(b"version https://git-lfs.github.com/spec/v1"))


def test_the_size_limit_goes_by_the_header(dev):
    Image.new("L", (8, 9)).save("a.jpg")
    with raises("limit-exceeded", "MAX_IMAGE_PIXELS"):
        dev.texture(written(content("a.jpg").replace(b"\x08\0\x09\0\x08", b"\x08\xea\x60\xea\x60")))
    for data in [
        content(png(np.zeros((1, 1), int), 8, 0, size=(60000, 60000))),
        content(exr({"Y": np.zeros((1, 1), "f4")}, displayWindow=tuple(np.array([(0, 0), (59999, 59999)], "i4")))),
        b"#?RADIANCE\n\n-Y 60000 +X 60000\n",
    ]:
        with raises("limit-exceeded", "2 GiB", "60,000 x 60,000"):
            dev.texture(written(data))
