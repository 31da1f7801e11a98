"""Adds a hint to a `ModuleNotFoundError` on how to get the module."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec

from talaria.library import FOLDER

# Modules whose distribution goes by another name.
DISTRIBUTIONS = {
    "Bio": "biopython",
    "Crypto": "pycryptodome",
    "PIL": "pillow",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "frontmatter": "python-frontmatter",
    "jwt": "pyjwt",
    "markdown_it": "markdown-it-py",
    "pkg_resources": "setuptools",
    "pptx": "python-pptx",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "yaml": "pyyaml",
}


def install() -> None:
    sys.meta_path.append(HintFinder)


class HintFinder:
    """Raises the error that the import system is about to raise, with a note."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        # `importlib.util.find_spec` also calls this, and must get None.
        caller = sys._getframe(1).f_back
        if (
            (path is not None and not _is_in_requests_subset(name))
            or not caller
            or caller.f_code.co_name != "_find_and_load_unlocked"
        ):
            return None

        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path)):
                return spec

        error = ModuleNotFoundError(f"No module named {name!r}", name=name)
        error.add_note(_hint_for(name.partition(".")[0]))
        raise error


def _is_in_requests_subset(name: str) -> bool:
    return name.startswith("requests.") and sys.modules["requests"].__path__[0].startswith(FOLDER)


def _hint_for(name: str) -> str:
    if name == "tools":
        return "`tools` is a global, and needs no import: tools.read_file(path=...)."
    if name in sys.stdlib_module_names:
        return "This part of the standard library is not available in the sandbox."

    return (
        f"If it is a package, add {DISTRIBUTIONS.get(name, name)!r} to sandbox.python.packages in Talaria's "
        "config.yaml. A script cannot install packages, but it has the standard library."
    )
