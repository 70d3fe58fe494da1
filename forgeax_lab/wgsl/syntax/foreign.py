"""Recognise text that is not WGSL, and habits from other languages, to say so in place of a syntax error."""

import re

_LANGUAGES = {
    "GLSL": r"^[ \t]*#version\b|\bvoid\s+(?:main\s*\(\s*(?:void\s*)?\)|mainImage\b)|\bgl_[A-Z]|^[ \t]*layout\s*\("
    r"|^[ \t]*precision\s+\w+p\b|^[ \t]*(?:uniform\s+|in\s+|out\s+)?(?:vec[234]|mat[234]|sampler2D)\s+\w+\s*[(;=]",
    "HLSL": r"\[numthreads\b|\bSV_[A-Z]|^[ \t]*(?:cbuffer|RWStructuredBuffer)\b",
    "CUDA": r"\b__global__\b|\bthreadIdx\.",
}
_LANGUAGE = re.compile("|".join(f"(?P<{name}>{signs})" for name, signs in _LANGUAGES.items()), re.M)
_COMMENT = re.compile(r"//.*")
_PATH = re.compile(r"[^\n{};]{1,500}\.(?:wgsl|glsl|hlsl|vert|frag|comp|txt)", re.IGNORECASE)
_TYPED_DECLARATION = re.compile(r"\b(?:float|u?int|bool|[fiu]32|vec[234][fiu]?|mat[234]\w*)[ \t]+$")


def explain(source: str, offset: int, wanted: str) -> str | None:
    """A better message than that `wanted` was expected at `offset`, if there is one."""
    if _PATH.fullmatch(name := source.strip()):
        return f"this is a file's name, not WGSL; pass pathlib.Path({name!r}) to dev.kernel or dev.pipeline"
    if found := _LANGUAGE.search(_COMMENT.sub("", source)):
        return f"this looks like {found.lastgroup}, and the lab compiles only WGSL; translate it first"
    before, after = source[max(0, offset - 40) : offset], source[offset : offset + 8]
    if after.startswith("?"):
        return "WGSL has no `a ? b : c`; write select(c, b, a)"
    if after.startswith("#"):
        return "WGSL has no preprocessor, and its comments begin with //"
    if after.startswith(("++", "--")) or (after.startswith("+") and before.endswith("+")):
        return "`i++` and `i--` are whole statements in WGSL, and there is no `++i`"
    if _TYPED_DECLARATION.search(before):
        return "a declaration begins with `let` or `var`, and its type follows the name, as in `var x: f32 = 1.0;`"
    if after.startswith("let ") and wanted.startswith("a declaration"):
        return "`let` is only allowed inside a function; write `const` here"
    if after.startswith("=") and wanted in ("`{`", "`)`"):
        return f"expected {wanted}, found `=`; a comparison is written `==`"
    return None
