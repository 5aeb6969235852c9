# Whether git needs the files that are held read-only until it does. What is not understood counts as a need.
# shellcheck disable=SC2086 # The lists are split into their lines on purpose.

# Runs git on the held files alone.
on_held() {
    git --literal-pathspecs "$@" -- $held
}

# Whether they are the same in HEAD and in each of these commits.
are_the_same_in() {
    for other; do on_held diff-tree --quiet -r HEAD "$other" || return; done
}

# Whether no commit has touched them since HEAD and this one parted.
are_untouched_up_to() {
    touching=$(on_held rev-list -1 --full-history "HEAD...$1") && [ -z "$touching" ]
}

# Git may stash a change on its way. It also rewrites a file whose time is not the index's, or that it was told to pass over.
are_committed() {
    changed=$(on_held status --porcelain --untracked-files=no) && [ -z "$changed" ] || return
    on_held diff-files --quiet && ! on_held ls-files -v | grep -qv '^H'
}

# Whether git may do more than the command's words say.
has_side_effects() {
    [ -n "$has_settings" ] && return
    git config --get-regexp '^(submodule\.recurse|core\.sparsecheckout)$' && return
    hooks=$(git rev-parse --git-path hooks)
    for hook in post-checkout post-commit post-merge post-rewrite pre-merge-commit pre-rebase; do
        [ -x "$hooks/$hook" ] && return
    done
}

has_only_plain_options() {
    for word; do
        case $verb:$word in
        *:- | *:-- | *:-q | *:--quiet | *:--no-edit | *:--ff-only | *:--no-ff | pull:-r | pull:--rebase | pull:--no-rebase) ;;
        checkout:-b | checkout:-qb | switch:-c | switch:-qc | reset:--hard | merge:-m) ;;
        *:-*) return 1 ;;
        esac
    done
}

# Sets $commits to all that a command may take files from.
find_sources() {
    sort_words "$@"
    case $verb:${paths%"$newline"} in
    stash: | stash:push | stash:list | stash:drop) ;;
    # A third parent holds untracked files.
    stash:pop | stash:apply) [ -z "$commits" ] && ! commit_of 'stash^3' && commits="stash^${newline}stash" ;;
    cherry-pick: | revert:) for commit in $commits; do commits=$commits$commit^$newline; done ;;
    merge: | rebase:) commits=${commits:-'@{upstream}'} ;;
    pull:*)
        fetch_for_pull "$@" || return
        commits=$(grep -v not-for-merge "$(git rev-parse --git-path FETCH_HEAD)" | cut -f 1 | grep .)
        ;;
    checkout:* | switch:* | restore:* | reset:*) for path in $paths; do [ -e "$path" ] || return; done ;;
    *) false ;;
    esac
}

spares_held() {
    leaves_files "$verb" && return
    changes_files "$verb" && has_only_plain_options "$@" && ! has_side_effects && are_committed || return
    find_sources "$@" && are_the_same_in $commits || return
    case $verb in merge | pull | rebase) for commit in $commits; do are_untouched_up_to "$commit" || return; done ;; esac
}

# Has the sandbox open them if git may need them, and prints why not if that fails. See bell.rs.
ask_for_held() {
    [ -z "$held" ] || [ -e "$limits/answered" ] || (with_verb spares_held "$@") >/dev/null 2>&1 && return
    cat "$limits/bell" 2>/dev/null
    [ -e "$limits/answered" ] || echo "files that run code, which the sandbox could not open"
}
