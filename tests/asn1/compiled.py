"""A grammar as pycrate compiles it. That is slow, so the result is kept under `target`."""

import contextlib
import hashlib
import importlib
import io
import sys
from pathlib import Path

from pycrate_asn1c.asnproc import GLOBAL, PycrateGenerator, compile_text, generate_modules
from pycrate_asn1rt.asnobj import ASN1Obj

CACHE = Path(__file__).resolve().parents[2] / "target/pycrate"


def compiled(grammar: Path, name: str) -> ASN1Obj:
    """The type `name` of `grammar`, which is a file or a folder."""
    paths = sorted(grammar.glob("*.asn")) if grammar.is_dir() else [grammar]
    texts = [path.read_text(encoding="latin-1") for path in paths]
    module = "grammar_" + hashlib.sha256("".join(texts).encode()).hexdigest()[:16]
    if not (CACHE / f"{module}.py").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        GLOBAL.clear()
        with contextlib.redirect_stdout(io.StringIO()):
            compile_text(texts)
            generate_modules(PycrateGenerator, str(CACHE / f"{module}.py"))
        importlib.invalidate_caches()
    sys.path.append(str(CACHE))
    modules = [each for each in vars(importlib.import_module(module)).values() if name in getattr(each, "_type_", ())]
    return getattr(modules[0], name)
