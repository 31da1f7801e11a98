"""Speaks each part of the request in the file sys.argv[1], to 0.pcm, 1.pcm and so on, as 16-bit samples."""

from __future__ import annotations

import json
import struct
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

# The host reports this status as "unavailable".
NOT_INSTALLED = 127

# From text to a NumPy array of samples between -1 and 1.
Voice = Callable[[str], Any]


def kittentts(model: str, voice: str, speed: float, clean_text: bool) -> Voice:
    engine = import_module("kittentts").KittenTTS(model)
    return lambda text: engine.generate(text, voice=voice, speed=speed, clean_text=clean_text)


def neutts(model: str, device: str, ref_audio: str = "", ref_text: str = "") -> Voice:
    package = import_module("neutts")
    engine = package.NeuTTS(backbone_repo=model, backbone_device=device, codec_device=device)

    if ref_audio:
        codes = engine.encode_reference(ref_audio)
        transcript = Path(ref_text)
    else:
        samples = Path(package.__path__[0], "samples")
        codes = import_module("torch").load(samples / "emily.pt")
        transcript = samples / "emily.txt"

    said = transcript.read_text(encoding="utf-8").strip()
    return lambda text: engine.infer(text, codes, said)


ENGINES: dict[str, Callable[..., Voice]] = {"kittentts": kittentts, "neutts": neutts}


def to_pcm(samples: Any) -> bytes:
    levels = [round(max(-1.0, min(1.0, sample)) * 32767) for sample in samples.reshape(-1).tolist()]
    return struct.pack(f"<{len(levels)}h", *levels)


def main() -> None:
    request = json.loads(Path(sys.argv[1]).read_bytes())

    try:
        voice = ENGINES[request["engine"]](**request["options"])
    except ImportError as error:
        print(f"{error}. {request['advice']}")
        sys.exit(NOT_INSTALLED)

    for index, text in enumerate(request["parts"]):
        Path(f"{index}.pcm").write_bytes(to_pcm(voice(text)))


if __name__ == "__main__":
    main()
