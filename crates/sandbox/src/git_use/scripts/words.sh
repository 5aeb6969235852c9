# Reading a git command's words.

newline='
'

# Whether a verb is known to write no file of the work tree.
leaves_files() {
    case $1 in
    '' | add | blame | branch | cat-file | check-ignore | commit | config | describe | diff | fetch | for-each-ref | grep) ;;
    log | ls-files | ls-remote | ls-tree | merge-base | push | reflog | remote | rev-list | rev-parse | shortlog | show) ;;
    show-ref | status | symbolic-ref | tag | version) ;;
    *) false ;;
    esac
}

# Whether it is one of those whose changes can be worked out.
changes_files() {
    case $1 in
    am | apply | bisect | checkout | cherry-pick | clean | merge | pull | read-tree | rebase | reset | restore | revert | rm) ;;
    sparse-checkout | stash | switch) ;;
    *) false ;;
    esac
}

# Runs the function $1 in git's folder, with the words after the verb. It sets $verb, and $has_settings if an option before
# that may change what git does. It fails if the command is for a repository that it cannot tell.
with_verb() {
    check=$1 has_settings=''
    shift
    while [ $# -gt 0 ]; do
        case $1 in
        -C) cd "${2-}" 2>/dev/null && shift || return ;;
        -c) has_settings=yes && shift ;;
        --git-dir* | --work-tree*) return 1 ;;
        --no-pager) ;;
        -*) has_settings=yes ;;
        *) break ;;
        esac
        [ $# -gt 0 ] && shift
    done
    set -f
    if ! leaves_files "${1-}" && ! changes_files "$1" && alias=$(git config --get "alias.$1"); then
        shift
        # shellcheck disable=SC2086 # An alias is split into its words on purpose.
        set -- $alias "$@"
    fi
    verb=${1-}
    [ $# -gt 0 ] && shift
    IFS=$newline
    "$check" "$@"
}

# The commit that a word names, if it does. A branch that only a remote has counts too.
commit_of() {
    [ "$1" = - ] && set -- '@{-1}'
    # These two prefer a branch to a tag of its name.
    case $verb in checkout | switch) git rev-parse --quiet --verify "refs/heads/$1" 2>/dev/null && return ;; esac
    git rev-parse --quiet --verify "$1^{commit}" 2>/dev/null ||
        git rev-parse --quiet --verify "refs/remotes/$(git config checkout.defaultRemote)/$1" 2>/dev/null ||
        git for-each-ref --count=1 --format='%(objectname)' "refs/remotes/*/$1" | grep .
}

is_stdin() {
    case $1 in - | /dev/stdin | /dev/fd/0 | /proc/self/fd/0) ;; *) false ;; esac
}

# Prints a file that git is going to read. Git gets the same standard input afterwards.
content_of() {
    if is_stdin "$1"; then
        [ -e "$toolcrib_input" ] || cat >"$toolcrib_input"
        set -- "$toolcrib_input"
    fi
    cat -- "$1"
}

# Whether git would get nothing of a file that has been read here.
is_pipe() {
    ! is_stdin "$1" && [ -p "$1" ]
}

# Prints the paths in a list. What cannot be read, or is quoted, stands for all files.
paths_in() {
    is_pipe "$1" && echo :/ && return
    # shellcheck disable=SC2020 # Both characters end a path.
    content_of "$1" 2>/dev/null | tr '\0\r' '\n\n' | sed 's|^".*|:/|'
}

# Sorts a command's words into $options, $commits and $paths. The last two have one on each line.
sort_words() {
    options=' ' commits='' paths='' next=''
    for word; do
        case $next$word in
        path:*) paths=$paths$word$newline ;;
        name:*) next='' ;;
        list:*) paths=$paths$(paths_in "$word")$newline next='' ;;
        --) next=path: ;;
        --pathspec-from-file) next=list: ;;
        --pathspec-from-file=*) paths=$paths$(paths_in "${word#*=}")$newline ;;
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

# It fetches once for all checks of a command.
fetch_for_pull() {
    [ -e "$toolcrib_input.fetched" ] && return
    for word; do
        shift
        case $word in -*) ;; *) set -- "$@" "$word" ;; esac
    done
    git fetch --quiet "$@" 2>/dev/null && : >"$toolcrib_input.fetched"
}
