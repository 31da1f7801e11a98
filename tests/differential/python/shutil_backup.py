import filecmp
import os
import shutil

os.chmod("app.ini", 0o600)
os.utime("app.ini", (1_700_000_000, 1_700_000_000))
print(shutil.copy2("app.ini", "app.ini.bak"), os.path.getmtime("app.ini.bak"))
shutil.copytree("data", "backup/data", ignore=shutil.ignore_patterns("*.bin"))
shutil.copytree("logs", "backup/data", dirs_exist_ok=True)
print(shutil.move("docs", "backup"), shutil.move("settings.py", "backup/renamed.py"))
comparison = filecmp.dircmp("data", "backup/data")
print(comparison.left_only, sorted(comparison.right_only), comparison.diff_files)
try:
    shutil.copyfile("app.ini", "./app.ini")
except shutil.SameFileError as e:
    print(e)
shutil.rmtree("logs")
shutil.rmtree("never", ignore_errors=True)
print(sorted(os.listdir()))
