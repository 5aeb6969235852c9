//! Taking back what was done to git's refs, and to whole repositories.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use toolcrib_text::one_line;

use super::Planner;
use crate::git::{GitChange, Head, Layout, NewRepository, RefChange, refs};
use crate::operation::Effects;
use crate::version::{Role, SavedFile, Version};

impl Planner<'_, '_> {
    /// The files of an operation belong to what was checked out then.
    ///
    /// Unless `is_strict`, only the newest operation in each work tree is compared, since later ones stay.
    pub(super) fn check_heads(&mut self, effects: &Effects, is_strict: bool) -> io::Result<()> {
        for Head { git_dir, value } in &effects.heads {
            let is_first = self.git_dirs.insert(git_dir.clone());
            if !self.request.is_undo
                && (is_first || is_strict)
                && let Some(now) = self.head_of(git_dir)?.filter(|now| now != value)
            {
                let (then, now, place) =
                    (refs::describe_head(value), refs::describe_head(&now), self.place_of(git_dir));
                self.plan.objections.push(format!("the step left {then} checked out{place}, and now it is {now}"));
            }
        }
        Ok(())
    }

    pub(super) fn final_heads(&mut self) -> io::Result<Vec<Head>> {
        let mut heads = Vec::new();
        for git_dir in std::mem::take(&mut self.git_dirs) {
            heads.extend(self.head_of(&git_dir)?.map(|value| Head { git_dir, value }));
        }
        Ok(heads)
    }

    fn head_of(&mut self, git_dir: &Path) -> io::Result<Option<String>> {
        Ok(self.overlay.bytes(&git_dir.join("HEAD"))?.as_deref().map(refs::loose))
    }

    /// For a sentence: nothing for the workspace's own repository, or else where it is.
    fn place_of(&self, git_dir: &Path) -> String {
        let name = Layout::of(&self.overlay.locked.store.root).name_of(git_dir);
        if name.as_os_str().is_empty() { String::new() } else { format!(" in {}", one_line(name)) }
    }

    pub(super) fn take_back_git(&mut self, effects: &Effects) -> io::Result<()> {
        for repository in &effects.new_repositories {
            self.remove_repository(repository)?;
        }
        for changes in effects.refs.chunk_by(|one, next| one.git_dir == next.git_dir) {
            self.take_back_refs(changes, &effects.heads)?;
        }
        for store in effects.other_stores.iter().cloned().map(PathBuf::from) {
            self.note(format!("{} stays as it is: only git's history is rewound", one_line(&store)));
        }
        self.told.extend(effects.git.iter().map(GitChange::reversed));
        Ok(())
    }

    /// A ref that comes back may need objects that `git gc` has dropped since, in any later operation.
    pub(super) fn bring_back_objects(&mut self, effects: &Effects) -> io::Result<()> {
        for change in effects.changes().filter(|change| change.role == Role::GitObject && change.after.is_absent()) {
            let objects = change.path.ancestors().find(|folder| folder.ends_with("objects"));
            if objects.is_some_and(|objects| self.overlay.is_there(objects)) && !self.overlay.is_there(&change.path) {
                self.overlay.set(&change.path, Version::Absent, change.before.clone(), Role::GitObject);
            }
        }
        Ok(())
    }

    /// The changes are all in one `git_dir`. `heads` are the work trees that the operation was in.
    fn take_back_refs(&mut self, changes: &[RefChange], heads: &[Head]) -> io::Result<()> {
        let git_dir = &changes[0].git_dir;
        let place = self.place_of(git_dir);
        if self.head_of(git_dir)?.is_none() {
            self.plan.objections.push(format!("the repository{place} has gone"));
            return Ok(());
        }
        let mut checked_out = Vec::new();
        for other in Layout::of(&self.overlay.locked.store.root).work_trees_of(git_dir) {
            if heads.iter().all(|head| head.git_dir != other) && (other != *git_dir || git_dir.ends_with(".git")) {
                checked_out.extend(self.head_of(&other)?);
            }
        }
        let packed_bytes = self.overlay.bytes(&git_dir.join(refs::PACKED))?;
        let packed = refs::packed(packed_bytes.clone());
        let mut to_unpack = Vec::new();
        for RefChange { name, before, after, .. } in changes {
            let loose = self.overlay.bytes(&git_dir.join(name))?.as_deref().map(refs::loose);
            let now = loose.or_else(|| packed.get(name).cloned());
            if now == *before {
                continue;
            }
            if checked_out.iter().any(|head| refs::branch_of(head) == Some(name)) {
                self.note(format!("{}{place} stays: it is checked out in another worktree", refs::describe(name)));
                continue;
            }
            if now != *after {
                self.plan.objections.push(format!("{}{place} has moved again", refs::describe(name)));
                self.keep_commits(git_dir, name, now)?;
            }
            self.write_git_file(&git_dir.join(name), before.as_ref().map(|value| format!("{value}\n").into_bytes()))?;
            to_unpack.extend((before.is_none() && packed.contains_key(name)).then_some(&**name));
        }
        if let Some(bytes) = packed_bytes.filter(|_| !to_unpack.is_empty()) {
            self.write_git_file(&git_dir.join(refs::PACKED), Some(refs::packed_without(&bytes, &to_unpack)))?;
        }
        Ok(())
    }

    /// If a rewind is forced over later commits, they get a branch of their own.
    fn keep_commits(&mut self, git_dir: &Path, name: &Path, value: Option<String>) -> io::Result<()> {
        let Some(id) = value.filter(|value| value.len() >= 40 && value.bytes().all(|it| it.is_ascii_hexdigit())) else {
            return Ok(());
        };
        let is_branch_or_tag = name.starts_with("refs/heads") || name.starts_with("refs/tags");
        let base = if is_branch_or_tag {
            name.to_owned()
        } else {
            Path::new("refs/heads").join(name.file_name().unwrap_or_default())
        };
        let kept = base.with_added_extension(format!("kept-{}", &id[..8]));
        self.note(format!("what {} had is now {}", refs::describe(name), refs::describe(&kept)));
        self.write_git_file(&git_dir.join(kept), Some(format!("{id}\n").into_bytes()))
    }

    /// `None` removes it.
    fn write_git_file(&mut self, path: &Path, bytes: Option<Vec<u8>>) -> io::Result<()> {
        let current = self.overlay.current(path, &Version::Absent)?;
        let model =
            current.file().map_or_else(|| SavedFile::new(false), |file| SavedFile { shared: None, ..file.clone() });
        let target = match bytes {
            Some(bytes) => self.overlay.locked.save(&bytes, model)?,
            None if current.is_folder() => return Ok(()),
            None => Version::Absent,
        };
        self.overlay.set(path, current, target, Role::Store);
        Ok(())
    }

    fn remove_repository(&mut self, NewRepository { git_dir, refs: recorded }: &NewRepository) -> io::Result<()> {
        if self.head_of(git_dir)?.is_none() {
            return Ok(());
        }
        let paths = self.overlay.paths_below(git_dir);
        let mut now = refs::packed(self.overlay.bytes(&git_dir.join(refs::PACKED))?);
        for path in &paths {
            let name = path.strip_prefix(git_dir).unwrap_or(path);
            if name.starts_with("refs") || name == "HEAD" {
                now.extend(self.overlay.bytes(path)?.map(|bytes| (name.to_owned(), refs::loose(&bytes))));
            }
        }
        now.retain(|name, _| !refs::is_remote(name));
        if now != recorded.iter().map(|(name, value)| (name.clone().into(), value.clone())).collect::<BTreeMap<_, _>>()
        {
            self.plan.objections.push(format!("the repository {} has new commits or branches", one_line(git_dir)));
        }
        for path in paths.iter().chain([git_dir]) {
            let current = self.overlay.current(path, &Version::Absent)?;
            self.overlay.set(path, current, Version::Absent, Role::Store);
        }
        Ok(())
    }
}
