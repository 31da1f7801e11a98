import os
import struct

record = struct.Struct("<I8sd")
with open("records.bin", "wb") as f:
    for i in range(5):
        f.write(record.pack(i, b"item%d" % i, i / 4))
with open("records.bin", "r+b") as f:
    f.seek(2 * record.size)
    f.write(record.pack(99, b"changed", -1))
    f.seek(-record.size, os.SEEK_END)
    print(record.unpack(f.read()))
    f.seek(20, os.SEEK_CUR)
    f.write(b"\xff")
os.truncate("records.bin", 6 * record.size)
with open("records.bin", "rb", buffering=0) as f:
    print(list(record.iter_unpack(f.read())))
