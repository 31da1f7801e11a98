# shellcheck shell=bash
# Any login shell may get this. It is one line, so that a shell with another syntax fails without running a part of it.
[ -n "$BASH_VERSION" ] && [ "$-,$SHELLOPTS" = hBc,braceexpand:hashall:interactive-comments ] && [ "$IFS" = $' \t\n' ] && [ -z "$(declare -F; trap; shopt -s | grep -E 'expand_aliases|(null|fail|dot|nocase)glob|nocasematch|xpg_echo')" ] && printf '<plain-%s>' bash
