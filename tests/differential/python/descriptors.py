import os

fd = os.open("token.txt", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
os.write(fd, b"0123456789")
os.pwrite(fd, b"ab", 2)
print(os.pread(fd, 4, 1), os.lseek(fd, 0, os.SEEK_CUR), os.fstat(fd).st_size)
copy = os.dup(fd)
os.close(fd)
os.ftruncate(copy, 6)
os.fchmod(copy, 0o640)
os.fsync(copy)
with os.fdopen(copy) as f:
    f.seek(0)
    print(f.read(), f.isatty())
folder = os.open("logs", os.O_RDONLY)
print(sorted(os.listdir(folder)), os.stat("app.log", dir_fd=folder).st_size)
os.fsync(folder)
os.close(folder)
