# Why a git command has to be refused.

names() {
    git -c core.quotePath=false -c diff.relative=false "$@" 2>/dev/null
}

differing() {
    names diff --name-only --no-renames "$@"
}

touched_by() {
    names log --name-only --no-renames --format= "$@"
}

# The files that a command would change, from the top of the work tree.
# shellcheck disable=SC2086 # The lists are split into their lines on purpose.
changes() {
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
        applies_no_patch && return
        for patch in ${paths:--}; do content_of "$patch" | git -C "$top" apply --numstat | cut -f 3; done 2>/dev/null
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

applies_no_patch() {
    has_option --apply && return 1
    has_option --cached --check --stat --numstat --summary --resolved --retry --show-current-patch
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

# Prints the patch that cannot be looked at beforehand, if there is one.
piped_patch() {
    sort_words "$@"
    applies_no_patch && return 1
    for patch in $paths; do
        is_pipe "$patch" && echo "files that only the pipe $patch names. Give the patch as a file, or on standard input" && return
    done
    false
}

# Prints why a command has to be refused, if it has to.
refusal() {
    case $verb in
    worktree) [ "${1-}" = add ] && shift && closed_place "$@"; return ;;
    add | commit) [ -n "$reverted" ] || return ;;
    *) changes_files "$verb" && [ -n "$fixed$subfolder" ] || return ;;
    esac
    [ "$(git rev-parse --show-toplevel 2>/dev/null)" = "$top" ] || return
    case $verb in
    add | commit) swept_revert "$@"; return ;;
    am | apply) piped_patch "$@" && return ;;
    esac
    for file in $(changes "$@"); do
        [ -n "$file" ] && obstacle "$file" && return
    done
}
