# Comes before a command's own script, on the terminal. See pass_setup.sh.

stty -echo 2>/dev/null

# There is no user to quit a pager.
export PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat

exec <&188 2>&189 188<&- 189>&-
