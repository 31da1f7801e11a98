paths = ["docs/guide.md", "docs/gone.md", "settings.py"]
results = _call_tools([("read_file", {"path": path}) for path in paths], return_exceptions=True)
for path, result in zip(paths, results):
    print(path, (result.code, result.tool) if isinstance(result, ToolError) else result["content"])
tools.patch(path="settings.py", old_string="3", new_string="5")
print(open("settings.py").read())
try:
    _call_tool("read_file", {})
except ToolError as e:
    print(e.code, e)
