"""The global `display`, and the hooks that send `plt.show()` and its like to it.

A library is patched when it is imported. Our modules are imported late too, as the native engine must compile them.
"""

from __future__ import annotations

import functools
import os
import sys
import time
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import FrameType, ModuleType
from typing import Any

from talaria.bridge import SCRIPT_GLOBALS

# The backends that need neither a screen nor a browser.
FILE_BACKENDS = ("agg", "cairo", "pdf", "pgf", "ps", "svg")

# In the sandbox, matplotlib's usual folder is outside the workspace. This one is in memory.
SANDBOX_CONFIG_FOLDER = "/talaria/tmp/matplotlib"

# Libraries that find IPython loaded compare its version.
IPYTHON_VERSION = (9, 0, 0, "")


def install() -> None:
    SCRIPT_GLOBALS["display"] = display
    sys.meta_path.insert(0, Finder)


def display(*values: Any, name: str | None = None, mime_type: str | None = None, **options: Any) -> None:
    """Shows a file, bytes, a figure, an image, a DataFrame or an MCP attachment. Any other value is printed.

    Of IPython's options, only `raw` has an effect.
    """
    from talaria import displays

    displays.show(values, name, mime_type, is_raw=bool(options.get("raw")))


def show_result(value: object) -> None:
    first = value[0] if isinstance(value, (list, tuple)) and value else value
    if type(first).__module__ != "builtins":
        from talaria import displays

        displays.show_result(value)


class Finder:
    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name == "matplotlib" and sys.platform == "emscripten":
            _set_config_folder()
        if name == "IPython" and _is_imported_by_script() and not PathFinder.find_spec(name):
            return ModuleSpec(name, IPythonLoader(), is_package=True)  # type: ignore[arg-type]
        if name not in PATCHES:
            return None

        for finder in sys.meta_path:
            if finder is not cls and hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path)):
                spec.loader = PatchingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        if module.__name__ == "matplotlib.pyplot":
            _choose_backend(sys.modules["matplotlib"])

        self._loader.exec_module(module)
        PATCHES[module.__name__](module)


class IPythonLoader:
    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from talaria import ipython_display

        core = ModuleType("IPython.core")
        vars(core).update(display=ipython_display, __path__=[])
        vars(module).update(core=core, display=ipython_display, get_ipython=lambda: None, version_info=IPYTHON_VERSION)

        sys.modules["IPython.core"] = core
        sys.modules["IPython.display"] = sys.modules["IPython.core.display"] = ipython_display


def _is_imported_by_script() -> bool:
    """A library that tries to import IPython wants all of it, and copes without."""
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None and frame.f_code.co_filename.startswith("<script")


def _set_config_folder() -> None:
    from talaria.command_line import STARTING_ENVIRONMENT

    if "MPLCONFIGDIR" not in os.environ:
        os.environ["MPLCONFIGDIR"] = STARTING_ENVIRONMENT["MPLCONFIGDIR"] = SANDBOX_CONFIG_FOLDER


def _choose_backend(matplotlib: Any) -> None:
    """Pyodide's default needs a browser, and a desktop's would open windows."""
    for settings in (matplotlib.rcParams, matplotlib.rcParamsDefault, matplotlib.rcParamsOrig):
        # Reading the setting in the usual way would load a backend.
        if str(dict.get(settings, "backend")).lower() not in FILE_BACKENDS:
            settings["backend"] = "agg"


def _patch_pyplot(pyplot: Any) -> None:
    """`show` is replaced rather than given a backend, because many scripts select Agg themselves."""
    save_current = pyplot.savefig
    last_shown: list[Any] = []

    @functools.wraps(pyplot.show)
    def show(*_args: Any, **_options: Any) -> None:
        if not pyplot.get_fignums():
            return

        last_shown[:] = [pyplot.gcf()]
        try:
            display(*map(pyplot.figure, pyplot.get_fignums()))
        finally:
            pyplot.close("all")

    @functools.wraps(save_current)
    def savefig(*args: Any, **options: Any) -> Any:
        # With no screen, `show` closes nothing, so scripts save after it. They must not get a blank picture.
        # A new figure, such as `tight_layout` makes, has only its background.
        is_blank = not pyplot.get_fignums() or len(pyplot.gcf().get_children()) == 1
        save = last_shown[0].savefig if last_shown and is_blank else save_current
        return save(*args, **options)

    @functools.wraps(pyplot.pause)
    def pause(interval: float) -> None:
        # The original calls `show`, which would close the figure at each step of an animation.
        time.sleep(interval)

    vars(pyplot).update(show=show, savefig=savefig, pause=pause)


def _patch_figure(module: Any) -> None:
    def show(figure: Any, warn: bool = True) -> None:
        display(figure)

    module.Figure.show = show


def _patch_pillow(module: Any) -> None:
    def show(image: Any, title: str | None = None) -> None:
        display(image, name=title)

    module.Image.show = show


def _patch_ipython(module: Any) -> None:
    module.display = display


PATCHES: dict[str, Callable[[Any], None]] = {
    "matplotlib.pyplot": _patch_pyplot,
    "matplotlib.figure": _patch_figure,
    "PIL.Image": _patch_pillow,
    "IPython.display": _patch_ipython,
}
