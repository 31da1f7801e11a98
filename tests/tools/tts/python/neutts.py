"""A mock of Neuphonic's package, with the signatures of version 1.4."""

from pathlib import Path

from samples import Samples, record


class NeuTTS:
    def __init__(self, backbone_repo="", backbone_device="cpu", codec_repo="", codec_device="cpu", language=None):
        record("load", backbone_repo, backbone_device, codec_device)

    def encode_reference(self, ref_audio_path):
        return Path(ref_audio_path).read_text()

    def infer(self, text, ref_codes, ref_text, emotion=None):
        record(text, ref_codes, ref_text)
        return Samples()
