# Modal considers a sandbox idle unless an exec is running, and a background process does not count. This script runs
# for as long as the test in $1 succeeds, or until a newer copy takes over.
turn=/tmp/.talaria-awake
echo $$ >"$turn"

while eval "$1"; do
  newest=$(<"$turn")
  [[ ${newest:-$$} == "$$" ]] || break
  sleep 1
done
