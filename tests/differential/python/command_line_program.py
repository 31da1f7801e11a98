import argparse
import atexit
import sys
from pathlib import Path


def main():
    parser = argparse.ArgumentParser(description="Count lines.")
    parser.add_argument("--folder", type=Path, default="logs")
    parser.add_argument("--out", type=argparse.FileType("w"), default="counts.txt")
    args = parser.parse_args()
    print(parser.format_usage())
    atexit.register(lambda: print("bye", Path("done").write_text("ok")))
    for path in sorted(args.folder.rglob("*.log")):
        print(path, len(path.read_text().splitlines()), file=args.out)
    return 0


if __name__ == "__main__":
    sys.exit(main())
