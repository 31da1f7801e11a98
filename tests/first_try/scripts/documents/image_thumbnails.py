# Make JPEG and WebP thumbnails of a photo, respecting its EXIF orientation.
from pathlib import Path

from PIL import Image, ImageOps

photo = ImageOps.colorize(Image.linear_gradient("L").resize((640, 400)), "navy", "orange")
exif = Image.Exif()
exif[0x0112] = 6
photo.save("photo.jpg", exif=exif)

out = Path("thumbs")
out.mkdir()
with Image.open("photo.jpg") as source:
    upright = ImageOps.exif_transpose(source)
upright.thumbnail((128, 128), Image.Resampling.LANCZOS)
for extension in ("jpg", "webp"):
    upright.save(out / f"photo.{extension}", quality=80)

for path in sorted(out.iterdir()):
    with Image.open(path) as image:
        print(path.as_posix(), image.format, image.mode, image.size)
