"""A mock of KittenML's package, with the signatures of its get_model.py."""

from samples import Samples, record


class KittenTTS:
    def __init__(self, model_name="KittenML/kitten-tts-nano-0.8", cache_dir=None):
        record("load", model_name)

    def generate(self, text, voice="expr-voice-5-m", speed=1.0, clean_text=False):
        record(text, voice, speed, clean_text)
        return Samples()
