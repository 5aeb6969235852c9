#!/bin/sh
# Stands in for git in toolcrib's sandbox. It refuses a command that would change a file which it cannot write, since git
# would do the rest and report success. All else goes to the real git as it is.

others=":$PATH:"
others="${others%%:"${0%/*}":*}:${others#*:"${0%/*}":}"
others="${others#:}"
PATH="${others%:}"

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
        for word; do
            shift
            case $word in -*) ;; *) set -- "$@" "$word" ;; esac
        done
        git fetch --quiet "$@" 2>/dev/null && differing HEAD...FETCH_HEAD
        has_option -r --rebase && touched_by FETCH_HEAD..HEAD
        ;;
    cherry-pick | revert) touched_by --no-walk $commits $paths ;;
    am | apply)
        has_option --cached --check --stat --numstat --resolved --retry --show-current-patch && return
        # Git gets the same input afterwards.
        case ${paths:--$newline} in -"$newline") cat <&3 >"$input" && paths=$input ;; esac
        for patch in $paths; do git -C "$TOOLCRIB_GIT_TOP" apply --numstat <"$patch" | cut -f 3; done 2>/dev/null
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
    "${TOOLCRIB_GIT_SUBFOLDER:+$TOOLCRIB_GIT_SUBFOLDER/}"*) ;;
    *) echo "$1, which is above the workspace. For that, the top of the repository has to be the workspace" && return ;;
    esac
    for fixed in $TOOLCRIB_GIT_FIXED; do
        case $1/ in
        "$fixed"/*)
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
        case $newline$TOOLCRIB_GIT_REVERTED in *"$newline$file$newline"*) ;; *) continue ;; esac
        echo "$file in the index, and so revert a commit's change to it. Leave it out, as with: git add -A -- ':!/$file'"
        return
    done
}

# Prints the place of a new worktree, if nothing can be made there. Git would make its branch first.
closed_place() {
    sort_words "$@"
    place=${paths%%"$newline"*}
    folder=$place
    while [ ! -e "$folder" ]; do folder=$(dirname -- "$folder"); done
    if trial=$(mktemp -d -p "$folder" 2>/dev/null); then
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
    add | commit) [ -n "$TOOLCRIB_GIT_REVERTED" ] || return ;;
    worktree) [ "${2-}" = add ] && shift 2 && closed_place "$@"; return ;;
    *)
        [ -n "$TOOLCRIB_GIT_FIXED$TOOLCRIB_GIT_SUBFOLDER" ] || return
        # shellcheck disable=SC2086 # An alias is split into its words on purpose.
        if alias=$(git config --get "alias.$1"); then shift && set -- $alias "$@"; fi
        case $1 in
        checkout | switch | restore | reset | merge | rebase | pull | cherry-pick | revert) ;;
        am | apply | bisect | clean | read-tree | rm | sparse-checkout | stash) ;;
        *) return ;;
        esac
        ;;
    esac
    [ "$(git rev-parse --show-toplevel 2>/dev/null)" = "$TOOLCRIB_GIT_TOP" ] || return
    IFS=$newline
    case $1 in add | commit) swept_revert "$@"; return ;; esac
    for file in $(changes "$@"); do
        [ -n "$file" ] && obstacle "$file" && return
    done
}

why=$(refusal "$@" 3<&0 </dev/null)
if [ -f "$input" ]; then exec <"$input" && rm -- "$input"; fi
if [ -n "$why" ]; then
    printf 'The sandbox refused this git command, and nothing was changed. It would change %s.\n' "$why" >&2
    exit 1
fi
exec git "$@"
