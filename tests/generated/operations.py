"""The spec's operations on integers and bools. Composite values are tuples, and lists while they are in memory."""


def u32(a):
    return a & 0xFFFFFFFF


def i32(a):
    return (a + 0x80000000 & 0xFFFFFFFF) - 0x80000000


def quotient(a, b):
    return a if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def remainder(a, b):
    return 0 if b == 0 else a - quotient(a, b) * b


def _field(offset, count):
    offset = min(offset, 32)
    return offset, min(count, 32 - offset)


def _extract(a, offset, count, signed):
    offset, count = _field(offset, count)
    bits = a >> offset & (1 << count) - 1
    return bits - (1 << count) if signed and count and bits >> count - 1 else bits


def _insert(a, b, offset, count):
    offset, count = _field(offset, count)
    mask = (1 << count) - 1 << offset
    return a & ~mask | b << offset & mask


# Of one component. The caller wraps the result into its type.
BUILTINS = {
    "abs": abs,
    "min": min,
    "max": max,
    "clamp": lambda a, low, high: min(max(a, low), high),
    "sign": lambda a: (a > 0) - (a < 0),
    "select": lambda no, yes, test: yes if test else no,
    "countOneBits": lambda a: u32(a).bit_count(),
    "countLeadingZeros": lambda a: 32 - u32(a).bit_length(),
    "countTrailingZeros": lambda a: (a & -a).bit_length() - 1 if a else 32,
    "firstLeadingBit": lambda a: max(a, ~a).bit_length() - 1,
    "firstTrailingBit": lambda a: (a & -a).bit_length() - 1,
    "reverseBits": lambda a: int(f"{u32(a):032b}"[::-1], 2),
    "extractBits": _extract,
    "insertBits": _insert,
}


def each(function, count, *arguments):
    """Component by component. A scalar stands for all of them."""
    return tuple(map(function, *(one if isinstance(one, tuple) else (one,) * count for one in arguments)))


def flat(*parts):
    return tuple(one for part in parts for one in (part if isinstance(part, tuple) else (part,)))


def swizzle(value, *places):
    return tuple(value[at] for at in places)


def within(index, count):
    assert 0 <= index < count, f"index {index} of {count}"
    return index


def load(memory):
    return tuple(map(load, memory)) if isinstance(memory, list) else memory


def allocate(value):
    return list(map(allocate, value)) if isinstance(value, tuple) else value


def store(memory, key, value):
    """In place, since there may be pointers into it."""
    if isinstance(value, tuple):
        for at, part in enumerate(value):
            store(memory[key], at, part)
    else:
        memory[key] = value
