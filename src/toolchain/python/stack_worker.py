"""Keeps OpenPTXas or OpenCUDA loaded, and compiles what workbench sends on descriptor 3.

Arguments: the compiler's name, its checkout, and a folder for Python's compiled modules.
A message is a u64 length and that many bytes. Inside it, each field has the same form.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.machinery
import io
import os
import pkgutil
import struct
import sys
import time
import traceback
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO

CHANNEL = 3
LENGTH = struct.Struct("<Q")
PROCESS_EVENTS = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"}


@dataclass
class Product:
    """The answer to one request. See pack_product in step.cpp."""

    error: str = ""
    cubin: bytes = b""
    borrowed: str = ""
    duration_ms: float = 0
    error_repeats: bool = False
    raised: bool = False

    def fields(self) -> list[bytes]:
        error, borrowed = (text.encode(errors="replace") for text in (self.error, self.borrowed))
        duration = repr(self.duration_ms).encode()
        marks = [b"1" * self.error_repeats, b"", b"1" * self.raised]
        return [b"", error, b"", self.cubin, borrowed, duration, *marks]


Compiler = Callable[..., Product]


class ContentLoader(importlib.machinery.SourceFileLoader):
    """Python trusts a compiled module whose source has the same size and second. We do not."""

    def path_stats(self, path: str) -> dict[str, int]:
        source = self.get_data(path)
        return {"mtime": zlib.crc32(source), "size": len(source)}


def import_from(checkout: str, compiled_folder: str) -> None:
    """Makes the checkout importable, with no __pycache__ written into it."""

    def finder(folder: str) -> importlib.machinery.FileFinder:
        if not (folder + os.sep).startswith(checkout + os.sep):
            raise ImportError(folder)
        return importlib.machinery.FileFinder(folder, (ContentLoader, [".py"]))

    sys.path_hooks.insert(0, finder)
    sys.path.insert(0, checkout)
    sys.pycache_prefix = compiled_folder
    sys.dont_write_bytecode = False


def import_ahead(package: str) -> None:
    """What is imported on first use would otherwise count as the first kernel's compile time."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        with contextlib.suppress(Exception):
            importlib.import_module(f"{package}.{module.name}")


def restore_name(cubin: bytes, disguise: str, name: str) -> bytes:
    """Puts a kernel's real name back into a cubin's string tables."""
    string_table = 3
    image = bytearray(cubin)
    (headers,) = struct.unpack_from("<Q", image, 40)
    header_size, count = struct.unpack_from("<HH", image, 58)
    for index in range(count):
        kind, start, size = struct.unpack_from("<4xI16xQQ", image, headers + index * header_size)
        if kind == string_table:
            table = slice(start, start + size)
            image[table] = image[table].replace(disguise.encode(), name.encode())
    return bytes(image)


class OpenPtxas:
    """Does what OpenPTXas's command line does, and watches for code that is not its own work.

    It has three short cuts. It can run ptxas and return that cubin: no program may be started.
    It pastes stored code for certain entry names: it sees the name only with --keep-name. It
    pastes stored code for certain shapes of kernel: the product is labelled.
    """

    def __init__(self) -> None:
        self.parser = importlib.import_module("ptx.parser")
        self.rotate = importlib.import_module("ptx.passes.rotate")
        self.pipeline = importlib.import_module("sass.pipeline")
        import_ahead("ptx.passes")
        self.remarks: list[str] = []
        self.watch_for_dropped_instructions()
        sys.addaudithook(self.audit)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in PROCESS_EVENTS:
            raise FileNotFoundError("workbench does not let OpenPTXas start other programs")
        if event == "open" and "template_engine/generated" in str(arguments[0]):
            template = os.path.basename(arguments[0])
            self.remarks.append(f"OpenPTXas pasted stored ptxas code, from {template}")

    def watch_for_dropped_instructions(self) -> None:
        """What it cannot assemble becomes a NOP, and only that NOP's comment says so."""
        selector: Any = sys.modules.get("sass.isel")
        make_nop = getattr(selector, "_nop", None)
        if make_nop is None:
            return

        def watched_nop(comment: str = "") -> object:
            if comment.startswith(("WARNING", "ISEL ERROR")):
                cause = comment.partition(": ")[2].strip()
                self.remarks.append(f"OpenPTXas dropped an instruction ({cause})")
            return make_nop(comment)

        selector._nop = watched_nop

    def __call__(self, ptx: str, entry: str, flags: str) -> Product:
        self.remarks.clear()
        module = self.rotate.run(self.parser.parse(ptx))[0]
        kernels = [each for each in module.functions if each.is_kernel and each.name == entry]
        if not kernels:
            return Product(error=f"its parser found no kernel '{entry}'", error_repeats=True)
        disguise = entry if flags == "--keep-name" else "?" * len(entry)
        kernels[-1].name = disguise
        cubin = restore_name(self.pipeline.compile_function(kernels[-1]), disguise, entry)
        return Product(cubin=cubin, borrowed=self.remarks[0] if self.remarks else "")


class OpenCuda:
    """Runs OpenCUDA's command line, as far as PTX."""

    def __init__(self) -> None:
        self.command = importlib.import_module("opencuda.__main__")

    def __call__(self, source: str, output: str) -> Product:
        sys.argv = ["opencuda", source, "--emit-ptx", "--out", output]
        self.command.main()
        return Product()


def describe(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({os.path.basename(frame.filename)}:{frame.lineno})"


def answer(compiler: Compiler, request: list[bytes]) -> Product:
    start = time.perf_counter()
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            product = compiler(*(field.decode(errors="replace") for field in request))
    except (Exception, SystemExit) as error:
        is_accident = isinstance(error, (OSError, MemoryError, ImportError))
        product = Product(error=describe(error), error_repeats=not is_accident, raised=True)
    product.duration_ms = (time.perf_counter() - start) * 1000
    return product


def read_field(stream: BinaryIO) -> bytes | None:
    head = stream.read(LENGTH.size)
    return stream.read(LENGTH.unpack(head)[0]) if len(head) == LENGTH.size else None


def unpack(message: bytes) -> list[bytes]:
    stream, fields = io.BytesIO(message), []
    while (field := read_field(stream)) is not None:
        fields.append(field)
    return fields


def pack(fields: list[bytes]) -> bytes:
    return b"".join(LENGTH.pack(len(field)) + field for field in fields)


def load(name: str) -> Compiler:
    """A compiler that cannot be loaded fails each request, and need not be started again."""
    try:
        return OpenPtxas() if name == "openptxas" else OpenCuda()
    except Exception as error:
        failure = f"it cannot be loaded: {describe(error)}"
        return lambda *_: Product(error=failure)


def main() -> None:
    name, checkout, compiled_folder = sys.argv[1:]
    import_from(checkout, compiled_folder)
    compiler = load(name)
    with open(CHANNEL, "rb") as requests, open(CHANNEL, "wb", closefd=False) as answers:
        while (message := read_field(requests)) is not None:
            answers.write(pack([pack(answer(compiler, unpack(message)).fields())]))
            answers.flush()


if __name__ == "__main__":
    main()
