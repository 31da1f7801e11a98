# The first process of a mock sandbox, in namespaces of its own: this machine's programs, and scratch for the rest.
# Arguments: the scratch root, then a volume's folder and where it is mounted, or two empty words; then the command.
set -e
root=$1 volume=$2 mount_path=$3
shift 3

# /proc is still the machine's, so this is the id by which the mock knows this process.
read -r outer_pid _ </proc/self/stat

mkdir -p "$root"/{proc,root,tmp,var/tmp,run}
for name in bin sbin lib lib64 usr etc dev opt; do
  if [[ -L /$name ]]; then
    cp -P "/$name" "$root/"
  elif [[ -d /$name ]]; then
    mkdir "$root/$name"
    mount --rbind "/$name" "$root/$name"
    [[ $name == dev ]] || mount -o remount,bind,ro "$root/$name"
  fi
done
mount -t proc proc "$root/proc"

if [[ $volume ]]; then
  mkdir -p "$root$mount_path"
  mount --bind "$volume" "$root$mount_path"
fi

# The shell stays, to reap orphans. It ends with its input, so no sandbox outlives a test run that is killed.
exec chroot "$root" bash -c 'echo "$0"; "$@" & read -r' "$outer_pid" "$@"
