from pathlib import Path

root = Path.cwd()
out = Path("out") / "2024" / "q1"
out.mkdir(parents=True, exist_ok=True)
out.mkdir(parents=True, exist_ok=True)
for page in sorted(Path("docs").glob("*.md")):
    target = (out / page.name).with_suffix(".txt")
    target.write_text(page.read_text().upper())
    print(target.resolve().relative_to(root), target.stat().st_size)
(out / ".keep").touch()
(out / ".keep").touch()
(out / "guide.txt").rename(out.parent / "moved.txt")
(out / "gone").unlink(missing_ok=True)
print(sorted(str(p) for p in Path("out").rglob("*")))
print(Path("docs/../app.ini").samefile(Path(__file__).parent / "app.ini"), Path("docs").samefile("data"))
