#!/usr/bin/env python3
"""Has the installed OpenGL driver compile .shader_test files, and keeps what it prints for each.

docs/mesa.md has the environment in which Mesa needs no GPU and prints what rabench reads.
"""

import argparse
import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# From the Khronos registry.
PLATFORM_SURFACELESS = 0x31DD
OPENGL_ES_API, OPENGL_API = 0x30A0, 0x30A2
CONTEXT_MAJOR_VERSION, NONE = 0x3098, 0x3038
PROGRAM_SEPARABLE, LINK_STATUS = 0x8258, 0x8B82
SHADER_TYPES = {"vertex shader": 0x8B31, "fragment shader": 0x8B30, "compute shader": 0x91B9}

Handle = ctypes.c_void_p


class Gl:
    """OpenGL without a window, through EGL."""

    def __init__(self) -> None:
        self.look_up = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
        self.look_up.restype = Handle
        self.display = self.handle("eglGetPlatformDisplay", PLATFORM_SURFACELESS, None, None)
        if not self.call("eglInitialize", self.display, None, None):
            sys.exit("error: EGL finds no driver")
        self.contexts: dict[int, Handle] = {}

    def call(self, name: str, *arguments: object) -> int:
        return int(ctypes.CFUNCTYPE(ctypes.c_uint)(self.look_up(name.encode()))(*arguments))

    def handle(self, name: str, *arguments: object) -> Handle:
        return Handle(ctypes.CFUNCTYPE(Handle)(self.look_up(name.encode()))(*arguments))

    def switch_to(self, api: int) -> None:
        self.call("eglBindAPI", api)
        if api not in self.contexts:
            wishes = [CONTEXT_MAJOR_VERSION, 3, NONE] if api == OPENGL_ES_API else [NONE]
            attributes = (ctypes.c_int * len(wishes))(*wishes)
            self.contexts[api] = self.handle("eglCreateContext", self.display, None, None, attributes)
        self.call("eglMakeCurrent", self.display, None, None, self.contexts[api])


def sections(test: bytes) -> list[tuple[str, bytearray]]:
    """Each `[heading]` with the text below it."""
    found = [("", bytearray())]
    for line in test.splitlines(keepends=True):
        if line.startswith(b"[") and line[1:2].isalpha():
            found.append((line[1:].partition(b"]")[0].decode("latin-1"), bytearray()))
        else:
            found[-1][1].extend(line)
    return found[1:]


def link(gl: Gl, test: bytes) -> bool:
    """Links the test's shaders, which makes the driver compile them, and says whether it could."""
    parts = sections(test)
    needs = b"".join(text for heading, text in parts if heading == "require")
    shaders = [(heading, bytes(text)) for heading, text in parts if heading not in ("require", "test")]
    if not shaders or not all(heading in SHADER_TYPES for heading, _ in shaders):
        return False
    gl.switch_to(OPENGL_ES_API if b"GLSL ES" in needs else OPENGL_API)
    program, status = gl.call("glCreateProgram"), ctypes.c_int()
    gl.call("glProgramParameteri", program, PROGRAM_SEPARABLE, b"SSO ENABLED" in needs)
    for heading, text in shaders:
        shader = gl.call("glCreateShader", SHADER_TYPES[heading])
        gl.call("glShaderSource", shader, 1, ctypes.byref(ctypes.c_char_p(text)), None)
        gl.call("glCompileShader", shader)
        gl.call("glAttachShader", program, shader)
        gl.call("glDeleteShader", shader)
    gl.call("glLinkProgram", program)
    gl.call("glGetProgramiv", program, LINK_STATUS, ctypes.byref(status))
    gl.call("glDeleteProgram", program)
    return status.value != 0


@contextmanager
def printing_to(path: Path) -> Iterator[None]:
    """Sends what C code prints, on either stream, to a file."""
    streams = {stream: os.dup(stream) for stream in (1, 2)}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for stream in streams:
            os.dup2(file.fileno(), stream)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        for stream, saved in streams.items():
            os.dup2(saved, stream)
            os.close(saved)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shaders", type=Path, help="a folder of .shader_test files")
    parser.add_argument("dumps", type=Path, help="the folder that gets a .txt file for each")
    arguments = parser.parse_args()
    tests = sorted(arguments.shaders.rglob("*.shader_test"))
    if not tests:
        parser.error(f"there is no .shader_test file in {arguments.shaders}")
    gl = Gl()
    for test in tests:
        dump = arguments.dumps / test.relative_to(arguments.shaders).with_suffix(".txt")
        with printing_to(dump):
            is_linked = link(gl, test.read_bytes())
        if not is_linked:
            dump.unlink()
            print(f"passed over, as it does not link: {test}", file=sys.stderr)


if __name__ == "__main__":
    main()
