#!/bin/sh
# Stands in for git in toolcrib's sandbox. Git passes over a file that it cannot write, does the rest and reports success.
# So this asks the sandbox for the files that git may need, and refuses a command that would change one that stays
# read-only. All else goes to the real git as it is.

# Git's hooks and aliases inherit what is exported. So each variable is set in a subshell, or has a name that no caller uses.
# shellcheck source-path=SCRIPTDIR

# The sandbox writes the path of this script's folder here.
toolcrib_folder=''
# Commands share the temp folder, and each may number its processes from 1. So a process id is not unique there.
read -r toolcrib_random 2>/dev/null </proc/sys/kernel/random/uuid
toolcrib_input=${TMPDIR:-/tmp}/git-input.$$.${toolcrib_random-}

# Prints PATH as it has to be for `git` to be the real one.
path_to_git() {
    others=":$PATH:"
    case $others in *:"$toolcrib_folder":*) others="${others%%:"$toolcrib_folder":*}:${others#*:"$toolcrib_folder":}" ;; esac
    others="${others#:}"
    PATH="${others%:}"
    case $0 in "$toolcrib_folder"/*) wanted=$(command -v git) ;; *) wanted=$0 ;; esac
    # Where this script is mounted over a git, the real one is in `covered`.
    # shellcheck disable=SC3013 # Every shell on Linux has -ef.
    if [ "$wanted" -ef "$toolcrib_folder/git" ]; then
        real=$toolcrib_folder/covered$(command -p readlink -f -- "$wanted")
        [ -x "$real" ] && PATH=${real%/*}:$PATH
    fi
    printf %s "$PATH"
}

# Prints why the command cannot run, if it cannot.
objection() {
    # See limits.rs for what these mean.
    top='' subfolder='' fixed='' held='' reverted=''
    limits=${TOOLCRIB_GIT_LIMITS:-$toolcrib_folder/limits}
    [ -f "$limits/limits.sh" ] || return
    # shellcheck source=/dev/null
    . "$limits/limits.sh"
    # shellcheck source=words.sh
    . "$toolcrib_folder/words.sh"
    # shellcheck source=refusal.sh
    . "$toolcrib_folder/refusal.sh"
    # shellcheck source=held.sh
    . "$toolcrib_folder/held.sh"

    PATH=$PATH:/usr/bin:/bin
    reason=$(with_verb refusal "$@")
    if [ -n "$reason" ]; then printf %s "$reason"; else ask_for_held "$@"; fi
    if [ -e "$toolcrib_input.fetched" ]; then rm -- "$toolcrib_input.fetched"; fi
}

PATH=$(path_to_git)
# Git's own programs may be links to a git that is covered.
case ${0##*/} in git-*) exec git "${0##*/git-}" "$@" ;; esac
[ "${0%/*}" = "${GIT_EXEC_PATH-}" ] && exec git "$@"

toolcrib_objection=$(objection "$@")
if [ -f "$toolcrib_input" ]; then exec <"$toolcrib_input" && rm -- "$toolcrib_input"; fi
if [ -n "$toolcrib_objection" ]; then
    printf 'The sandbox refused this git command, and nothing was changed. It would change %s.\n' "$toolcrib_objection" >&2
    exit 1
fi
# The working folder may have been on a mount that the sandbox has taken away.
[ -w . ] || cd "$PWD" 2>/dev/null || true
exec git "$@"
