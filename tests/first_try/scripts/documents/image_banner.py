# Draw a banner with a caption and find where a second version differs from it.
from PIL import Image, ImageChops, ImageDraw, ImageFont

try:
    font = ImageFont.truetype("DejaVuSans-Bold.ttf", 24)
except OSError:
    font = ImageFont.load_default()

banner = Image.new("RGB", (400, 120), "#204060")
ImageDraw.Draw(banner).text((20, 40), "Spring sale", fill="white", font=font)
banner.save("before.png")
ImageDraw.Draw(banner).rectangle((320, 20, 379, 59), fill="red")
banner.save("after.png")

before, after = Image.open("before.png"), Image.open("after.png")
print("Changed area:", ImageChops.difference(before, after).getbbox())
print("Main colour: #%02x%02x%02x" % max(after.getcolors(50_000))[1])
