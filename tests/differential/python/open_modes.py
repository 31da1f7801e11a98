with open("notes.txt", "x") as f:
    print(f.write("first\nsecond\n"), f.tell(), f.name, f.mode)
with open("notes.txt", "a+") as f:
    print(f.tell())
    f.seek(0)
    print(f.readline(), end="")
    f.write("third\n")
with open("notes.txt", "r+") as f:
    text = f.read().replace("second", "2")
    f.seek(0)
    f.write(text)
    f.truncate()
with open("scratch.txt", "w+") as f:
    f.writelines(["a\n", "b\n"])
    f.seek(0)
    print(list(f))
print(open("notes.txt").read())
