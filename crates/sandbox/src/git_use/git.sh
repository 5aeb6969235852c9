#!/bin/sh
# Stands in for git in toolcrib's sandbox. Git passes over a file that it cannot write, does the rest and reports success.
# So this asks the sandbox for the files that git may need, and refuses a command that would change one that stays
# read-only. All else goes to the real git as it is.

# The sandbox writes the path of this script's folder here.
folder=''
# See limits.rs for what these mean.
top='' subfolder='' fixed='' held='' reverted=''
limits=${TOOLCRIB_GIT_LIMITS:-$folder/limits}
# shellcheck disable=SC1091 # The sandbox writes it.
if [ -f "$limits/limits.sh" ]; then . "$limits/limits.sh"; fi

others=":$PATH:"
case $others in *:"$folder":*) others="${others%%:"$folder":*}:${others#*:"$folder":}" ;; esac
others="${others#:}"
PATH="${others%:}"

# Where this script is mounted over a git, the real one is in `covered`.
case $0 in "$folder"/*) wanted=$(command -v git) ;; *) wanted=$0 ;; esac
# shellcheck disable=SC3013 # Every shell on Linux has -ef.
if [ "$wanted" -ef "$folder/git" ] && real=$folder/covered$(command -p readlink -f -- "$wanted") && [ -x "$real" ]; then
    PATH=${real%/*}:$PATH
    # Git's own programs may be links to it.
    case ${0##*/} in git-*) exec git "${0##*/git-}" "$@" ;; esac
    [ "${0%/*}" = "${GIT_EXEC_PATH-}" ] && exec git "$@"
fi

newline='
'
input=${TMPDIR:-/tmp}/git-input.$$

names() {
    git -c core.quotePath=false -c diff.relative=false "$@" 2>/dev/null
}

differing() {
    names diff --name-only --no-renames "$@"
}

touched_by() {
    names log --name-only --no-renames --format= "$@"
}

# The commit that a word names, if it does. A branch that only a remote has counts too.
commit_of() {
    [ "$1" = - ] && set -- '@{-1}'
    git rev-parse --quiet --verify "$1^{commit}" 2>/dev/null ||
        git for-each-ref --count=1 --format='%(objectname)' "refs/remotes/*/$1" | grep .
}

# Sorts a command's words into $options, $commits and $paths. The last two have one on each line.
sort_words() {
    options=' ' commits='' paths='' next=''
    for word; do
        case $next$word in
        path:*) paths=$paths$word$newline ;;
        name:*) next='' ;;
        --) next=path: ;;
        --source=*) commits=$commits${word#*=}$newline ;;
        -m | --message | -b | -B | -c | -C | -[!-]*[bBcC] | --orphan | --reason) next=name: ;;
        -?*) options="$options$word " ;;
        *) if commit=$(commit_of "$word"); then commits=$commits$commit$newline; else paths=$paths$word$newline; fi ;;
        esac
    done
}

has_option() {
    for wanted; do
        case $wanted in
        --*) case $options in *" $wanted "*) return 0 ;; esac ;;
        *) printf '%s\n' "$options" | grep -q " -[a-zA-Z]*${wanted#-}" && return ;;
        esac
    done
    false
}

fetch_for_pull() {
    for word; do
        shift
        case $word in -*) ;; *) set -- "$@" "$word" ;; esac
    done
    git fetch --quiet "$@" 2>/dev/null
}

# The files that a command would change, from the top of the work tree.
# shellcheck disable=SC2086 # The lists are split into their lines on purpose.
changes() {
    verb=$1
    shift
    sort_words "$@"
    has_option --abort --continue --skip --quit --dry-run && return
    case $verb in
    checkout | switch)
        if [ -n "$paths" ]; then differing $commits -- $paths; elif [ -n "$commits" ]; then differing HEAD $commits; fi
        [ -z "$paths" ] && has_option -f --force --discard-changes && differing HEAD
        ;;
    restore) if has_option -W --worktree || ! has_option -S --staged; then differing $commits -- $paths; fi ;;
    reset) has_option --hard --merge --keep && differing ${commits:-HEAD} ;;
    merge) for commit in ${commits:-'@{upstream}'}; do differing "HEAD...$commit"; done ;;
    rebase) for commit in ${commits:-'@{upstream}'}; do touched_by "HEAD...$commit"; done ;;
    pull)
        fetch_for_pull "$@" && differing HEAD...FETCH_HEAD
        has_option -r --rebase && touched_by FETCH_HEAD..HEAD
        ;;
    cherry-pick | revert) touched_by --no-walk $commits $paths ;;
    am | apply)
        has_option --cached --check --stat --numstat --resolved --retry --show-current-patch && return
        # Git gets the same input afterwards.
        case ${paths:--$newline} in -"$newline") cat <&3 >"$input" && paths=$input ;; esac
        for patch in $paths; do git -C "$top" apply --numstat <"$patch" | cut -f 3; done 2>/dev/null
        ;;
    read-tree) has_option -u && for commit in $commits; do differing HEAD "$commit"; done ;;
    sparse-checkout) [ "${1-}" = list ] || names ls-files --full-name -- :/ ;;
    bisect)
        commits=HEAD$newline$commits$(git for-each-ref --format='%(objectname)' refs/bisect)
        touched_by $commits "^$(git merge-base --octopus $commits)"
        ;;
    clean) has_option -n || untracked -- $paths ;;
    rm) has_option --cached || names ls-files --full-name -- $paths ;;
    stash)
        case ${1-} in
        list | show | drop | clear | create | store) ;;
        pop | apply | branch) names stash show --include-untracked --name-only $commits ;;
        *)
            case ${1-} in push) paths=${paths#push"$newline"} ;; save) paths='' ;; esac
            differing HEAD -- $paths
            has_option -u -a --include-untracked --all && untracked -- ${paths:-:/}
            ;;
        esac
        ;;
    esac
}

untracked() {
    if has_option -x -a --all; then set -- --others "$@"; else set -- --others --exclude-standard "$@"; fi
    names ls-files --full-name "$@"
}

# Prints why a file cannot be changed, if it cannot.
obstacle() {
    case $1 in
    "${subfolder:+$subfolder/}"*) ;;
    *) echo "$1, which is above the workspace. For that, the top of the repository has to be the workspace" && return ;;
    esac
    for path in $fixed; do
        case $1/ in
        "$path"/*)
            echo "$1, which is read-only here. Unless a rule denies that, it works with git named in the command line itself"
            return
            ;;
        esac
    done
    false
}

# Prints which file that the sandbox has put back a command would sweep into the index, if there is one.
# shellcheck disable=SC2086
swept_revert() {
    verb=$1
    shift
    sort_words "$@"
    if [ "$verb" = commit ] && has_option -a --all; then paths=''; elif [ "$verb$paths" = commit ]; then return; fi
    for file in $(differing -- $paths); do
        case $newline$paths in *"$newline$file$newline"*) continue ;; esac
        case $newline$reverted in *"$newline$file$newline"*) ;; *) continue ;; esac
        echo "$file in the index, and so revert a commit's change to it. Leave it out, as with: git add -A -- ':!/$file'"
        return
    done
}

# Prints the place of a new worktree, if nothing can be made there. Git would make its branch first.
closed_place() {
    sort_words "$@"
    place=${paths%%"$newline"*}
    nearest=$place
    while [ ! -e "$nearest" ]; do nearest=$(dirname -- "$nearest"); done
    if trial=$(mktemp -d -p "$nearest" 2>/dev/null); then
        rmdir -- "$trial"
    else
        echo "$place, which is read-only here. A worktree can go into the workspace or into \$TMPDIR"
    fi
}

# Prints why a command has to be refused, if it has to.
refusal() {
    while [ $# -gt 0 ]; do
        case $1 in
        -C) cd "${2-}" 2>/dev/null && shift || return ;;
        -c) shift ;;
        --git-dir* | --work-tree*) return ;;
        -*) ;;
        *) break ;;
        esac
        [ $# -gt 0 ] && shift
    done
    set -f
    case ${1-} in
    '' | status | diff | log | show | rev-parse | ls-files | config | branch | describe) return ;;
    add | commit) [ -n "$reverted" ] || return ;;
    worktree) [ "${2-}" = add ] && shift 2 && closed_place "$@"; return ;;
    *)
        [ -n "$fixed$subfolder" ] || return
        # shellcheck disable=SC2086 # An alias is split into its words on purpose.
        if alias=$(git config --get "alias.$1"); then shift && set -- $alias "$@"; fi
        case $1 in
        checkout | switch | restore | reset | merge | rebase | pull | cherry-pick | revert) ;;
        am | apply | bisect | clean | read-tree | rm | sparse-checkout | stash) ;;
        *) return ;;
        esac
        ;;
    esac
    [ "$(git rev-parse --show-toplevel 2>/dev/null)" = "$top" ] || return
    IFS=$newline
    case $1 in add | commit) swept_revert "$@"; return ;; esac
    for file in $(changes "$@"); do
        [ -n "$file" ] && obstacle "$file" && return
    done
}

# shellcheck disable=SC2086
are_held_the_same() {
    git --literal-pathspecs diff-tree --quiet -r "$1" "$2" -- $held
}

# Whether no commit since HEAD and this one parted has touched them.
# shellcheck disable=SC2086
are_held_untouched() {
    touching=$(git --literal-pathspecs rev-list -1 --full-history "HEAD...$1" -- $held) && [ -z "$touching" ]
}

# Whether a command is known to leave the held files alone. One that is not understood may need them.
# shellcheck disable=SC2086
spares_held() {
    set -f
    IFS=$newline
    [ "${1-}" = --no-pager ] && shift
    verb=${1-}
    case $verb in
    '' | --version | add | blame | branch | cat-file | commit | config | describe | diff | fetch | for-each-ref) return 0 ;;
    grep | log | ls-files | merge-base | push | remote | rev-list | rev-parse | show | status | symbolic-ref | tag) return 0 ;;
    checkout | switch | restore | reset | merge | rebase | pull | cherry-pick | revert | stash) shift ;;
    *) return 1 ;;
    esac
    for word; do
        case $verb:$word in
        *:- | *:-- | *:-q | *:--quiet | *:--no-edit | *:--ff-only | *:--no-ff | pull:--rebase | pull:--no-rebase) ;;
        checkout:-b | checkout:-qb | switch:-c | switch:-qc | reset:--hard | merge:-m) ;;
        *:-*) return 1 ;;
        esac
    done
    # Git may stash an uncommitted change on its way.
    changed=$(git --literal-pathspecs status --porcelain --untracked-files=no -- $held) && [ -z "$changed" ] || return 1

    sort_words "$@"
    case $verb:${paths%"$newline"} in
    stash: | stash:push | stash:list | stash:drop) return 0 ;;
    stash:pop | stash:apply)
        # The third parent holds the untracked files.
        [ -z "$commits" ] && ! commit_of 'stash^3' && are_held_the_same 'stash^' stash
        return
        ;;
    stash:*) return 1 ;;
    pull:*)
        fetch_for_pull "$@" && commits=$(grep -v not-for-merge "$(git rev-parse --git-path FETCH_HEAD)" | cut -f 1)
        [ -n "$commits" ] || return 1
        ;;
    merge: | rebase:) commits=${commits:-'@{upstream}'} ;;
    *) for path in $paths; do [ -e "$path" ] || return 1; done ;;
    esac
    for commit in $commits; do
        case $verb in
        cherry-pick | revert) are_held_the_same "$commit^" "$commit" ;;
        merge | rebase | pull) are_held_the_same HEAD "$commit" && are_held_untouched "$commit" ;;
        *) are_held_the_same HEAD "$commit" ;;
        esac || return 1
    done
}

# Has the sandbox open the held files if git may need them, and prints why not if that fails. See bell.rs.
ask_for_held() {
    (spares_held "$@") >/dev/null 2>&1 && return
    cat "$limits/bell" 2>/dev/null
    [ -e "$limits/answered" ] || echo "files that run code, which the sandbox could not open"
}

# The checks need the usual programs, whatever the caller's PATH is.
callers_path=$PATH
PATH=$PATH:/usr/bin:/bin
why=$(refusal "$@" 3<&0 </dev/null)
if [ -z "$why" ] && [ -n "$held" ] && [ ! -e "$limits/answered" ]; then why=$(ask_for_held "$@" </dev/null); fi
if [ -f "$input" ]; then exec <"$input" && rm -- "$input"; fi
if [ -n "$why" ]; then
    printf 'The sandbox refused this git command, and nothing was changed. It would change %s.\n' "$why" >&2
    exit 1
fi
PATH=$callers_path
exec git "$@"
