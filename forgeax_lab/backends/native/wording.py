"""naga's messages without its insides: no handles such as `[3]`, and types as WGSL spells them."""

import re

_KINDS = {"Sint": "i", "Uint": "u", "Float": "f"}
_SIZES = {"Bi": "2", "Tri": "3", "Quad": "4"}
_HANDLE = r"(?:Some\()?\[\d+\]\)?"
# Lines that only say where the next one applies.
_WHERE = re.compile(
    rf"(?:Expression|Call to|Function|Type|Constant|Override|(?:Global|Local) variable|Global expression) {_HANDLE}"
    r"(?: '.*')? is invalid|Entry point \S+ at \w+ is invalid|Argument \d+ varying error|note: Let Naga maintainers.*"
)
_SENTENCES = {
    r"Uses operations forbidden at this stage": "it uses something that this stage lacks: textureSample, derivatives "
    "and discard are for fragment shaders (textureSampleLevel works anywhere), and barriers for compute shaders",
    r"Entry point arguments and return values must all have bindings|Struct member \d+ is missing a binding": "each "
    "input and output of an entry point needs a @location or a @builtin",
    rf"Bindings for {_HANDLE} conflict with other resource": "two variables have the same @group and @binding",
    r"Capability Capabilities\((\w+)\) is required": r"it needs the feature \1, which this device lacks",
    r"Type flags TypeFlags.*": "this address space cannot hold that type",
    r"Type isn't compatible with address space Handle": "it needs an address space, such as var<storage>",
    r"Abstract types may only appear in constant expressions": "a number here does not fit what it is used with",
    rf"Alignment requirements for address space (\w+) are not met by {_HANDLE}": r"its layout does not suit \1 memory",
    rf"Field '(\w+)' can't be dynamically-sized, has type {_HANDLE}": r"`\1` has no length, so it must come last",
    r"Built-in type for (\w+)(?: \{.*?\})? is invalid\. Found": r"the built-in \1 does not have the type",
    r"the expression couldn't be converted to have (\w+) scalar type.*": r"it is not \1; write \1(...) round it",
}


def _scalar(match: re.Match[str]) -> str:
    return f"{_KINDS[match[1]]}{8 * int(match[2])}" if match[1] in _KINDS else match[1].lower()


def _snake(match: re.Match[str]) -> str:
    return f"{match[1]} `{re.sub('(?<=.)(?=[A-Z])', '_', match[2]).lower()}`"


def in_plain_words(lines: list[str]) -> str:
    """One message from the lines of naga's, which go from the outermost cause to the innermost."""
    allowed = [line.split(": ")[-1] for line in lines if "allowed type:" in line and not re.search("Abstract|64", line)]
    kept = [line for line in lines if line and not _WHERE.fullmatch(line) and "allowed type:" not in line]
    text = "; ".join(dict.fromkeys(kept)).replace("note: ", "") + f" {', '.join(allowed)}" * bool(allowed)
    for pattern, sentence in _SENTENCES.items():
        text = re.sub(pattern, sentence, text)
    text = re.sub(r"Scalar \{ kind: (\w+), width: (\d+) \}", _scalar, text)
    text = re.sub(r"Scalar\((\w+)\)", r"\1", text)
    text = re.sub(r"Vector \{ size: (\w+), scalar: (\w+) \}", lambda m: f"vec{_SIZES[m[1]]}<{m[2]}>", text)
    matrix = r"Matrix \{ columns: (\w+), rows: (\w+), scalar: (\w+) \}"
    text = re.sub(matrix, lambda m: f"mat{_SIZES[m[1]]}x{_SIZES[m[2]]}<{m[3]}>", text)
    text = re.sub(r"\b([Bb]uilt-in) ([A-Z]\w+)", _snake, text)
    text = re.sub(
        r"\{Abstract(Int|Float)\}|Abstract(Int|Float)", lambda m: f"an abstract {(m[1] or m[2]).lower()}", text
    )
    text = re.sub(r"(Pointer|ValuePointer|Array|Struct|Image|Sampler|Atomic) ?[{(].*[})]", lambda m: m[1].lower(), text)
    text = re.sub(rf"{_HANDLE} \(of type (\S+?)\)", r"\1", text)
    text = re.sub(rf"\b(of|with) {_HANDLE}", r"\1 this", text)
    return re.sub(rf" {_HANDLE}| ?\(?naga::[\w:]+\)?", "", text) or "the compiler refuses this"
