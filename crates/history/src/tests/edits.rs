//! Edits, and taking them back.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::thread;

use toolcrib_fs::{Attributes, EditLocks, Wait, random_id};

use super::{Scene, cut_short, rewind, stored};
use crate::limits::Limits;
use crate::restore::Goal;
use crate::{Call, CheckpointErrorKind, Checkpoints, FileAttributes, FileEdit, FileState, RestoreOptions};

struct Project {
    scene: Scene,
    checkpoints: Checkpoints,
}

impl Project {
    fn new() -> Self {
        let scene = Scene::new(Limits::default());
        for (name, mode) in [("ws/a", 0o644), ("ws/b", 0o750), ("ws/c", 0o600)] {
            scene.write(name, [name.as_bytes(), b"\xff\r\n"].concat());
            fs::set_permissions(scene.path(name), fs::Permissions::from_mode(mode)).unwrap();
        }
        symlink("a", scene.path("ws/link")).unwrap();
        Self { checkpoints: scene.open("ws"), scene }
    }

    fn load(&self, name: &str) -> std::io::Result<FileEdit> {
        FileEdit::load(&self.scene.path("ws").join(name), name)
    }

    fn commit(&self, edits: &[FileEdit]) -> bool {
        matches!(
            self.checkpoints.history.edit(&Call::new(&random_id(), "test"), edits, &EditLocks::default()),
            Ok(Some(_))
        )
    }

    fn write(&self, names: &[&str]) {
        let edits: Vec<_> = names.iter().map(|name| with_bytes(self.load(name).unwrap(), b"new")).collect();
        assert!(self.commit(&edits));
    }

    fn rename(&self, from: &str, to: &str) {
        let (mut from, mut to) = (self.load(from).unwrap(), self.load(to).unwrap());
        std::mem::swap(&mut from.after, &mut to.after);
        assert!(self.commit(&[from, to]));
    }

    fn undo(&self) -> Vec<String> {
        let files = self.checkpoints.undo().unwrap().unwrap().files;
        files.iter().map(|file| file.file_name().unwrap().display().to_string()).collect()
    }
}

fn with_bytes(mut edit: FileEdit, bytes: &[u8]) -> FileEdit {
    let attributes = match &edit.before {
        FileState::File { attributes, .. } => attributes.clone(),
        _ => FileAttributes::New { executable: false },
    };
    edit.after = FileState::file(bytes.to_vec(), attributes).unwrap();
    edit
}

#[test]
fn undo_and_redo_after_any_sequence_of_edits_restore_every_byte_and_mode() {
    const NAMES: [&str; 9] = ["a", "b", "c", "link", "new", "d/x", "d/e/y", "a/under", "c/under"];
    let mut random = fastrand::Rng::with_seed(3);
    let mut undone = 0;
    for _ in 0..15 {
        let project = Project::new();
        let mut states = vec![project.scene.snapshot()];
        for _ in 0..12 {
            let count = random.usize(1..4);
            let mut edits: Vec<_> =
                random.choose_multiple(NAMES, count).into_iter().flat_map(|it| project.load(it)).collect();
            for place in 0..edits.len() {
                match random.u8(..4) {
                    0 => edits[place].after = FileState::Absent,
                    1 => edits[place].after = edits[0].before.clone(),
                    _ => edits[place] = with_bytes(edits[place].clone(), &[random.u8(..)]),
                }
            }
            if project.commit(&edits) {
                states.push(project.scene.snapshot());
            }
            assert_eq!(Some(&project.scene.snapshot()), states.last());
        }
        for before in states.iter().rev().skip(1) {
            project.undo();
            assert_eq!(project.scene.snapshot(), *before);
            undone += 1;
        }
        assert!(project.checkpoints.undo().unwrap().is_none());
        for after in &states[1..] {
            project.checkpoints.redo(RestoreOptions::default()).unwrap();
            assert_eq!(project.scene.snapshot(), *after);
        }
    }
    assert!(undone > 60, "{undone}");
}

#[test]
fn an_edit_that_was_rewound_is_not_undone_again() {
    let project = Project::new();
    project.write(&["a"]);
    project.write(&["b"]);
    rewind(&project.checkpoints);
    assert_eq!(project.undo(), ["a"]);
}

#[test]
fn later_work_stops_the_whole_undo_until_the_edit_is_skipped() {
    let project = Project::new();
    project.write(&["c"]);
    project.write(&["a", "b"]);
    project.scene.write("ws/b", "mine");
    let before = project.scene.snapshot();
    assert!(project.checkpoints.undo().unwrap_err().to_string().contains("b has changed"));
    assert_eq!(project.scene.snapshot(), before);
    project.checkpoints.skip_edit().unwrap().unwrap();
    assert!(project.checkpoints.undo().unwrap().unwrap().notes[0].contains("(1 skipped)"));
    assert_eq!(project.scene.read("ws/c"), b"ws/c\xff\r\n");
}

#[test]
fn an_edit_outside_the_workspace_is_a_step_too() {
    let project = Project::new();
    project.scene.write("outside", "old");
    assert!(project.commit(&[with_bytes(FileEdit::load(&project.scene.path("outside"), "it").unwrap(), b"new")]));
    assert_eq!(rewind(&project.checkpoints).files[0].path, project.scene.path("outside"));
    assert_eq!(project.scene.read("outside"), b"old");
}

#[test]
fn an_edit_that_cannot_be_recorded_is_not_made() {
    let project = Project::new();
    project.write(&["a"]);
    fs::create_dir(stored(&project.checkpoints, "log/pending")).unwrap();
    let edits = [with_bytes(project.load("b").unwrap(), b"new")];
    let error = project.checkpoints.history.edit(&Call::new("1", "test"), &edits, &EditLocks::default()).unwrap_err();
    assert!(error.to_string().starts_with("Nothing was changed: cannot write the history"), "{error}");
    assert_eq!(project.scene.read("ws/b"), b"ws/b\xff\r\n");
}

#[test]
fn a_patch_that_was_cut_short_is_found_and_can_be_undone() {
    let project = Project::new();
    let scene = &project.scene;
    fs::hard_link(scene.path("ws/c"), scene.path("ws/twin")).unwrap();
    let before = scene.snapshot();
    project.write(&["a", "b", "c", "d/new"]);
    let temp_id = cut_short(&project.checkpoints, 0);
    scene.write("ws/b", b"ws/b\xff\r\n");
    scene.write("ws/c", b"ne/c\xff\r\n");
    scene.write(&format!("ws/.toolcrib-{temp_id}-3.tmp"), "new");
    fs::remove_file(scene.path("ws/d/new")).unwrap();

    let history = scene.open("ws").history;
    history.recover();
    assert!(history.take_notices()[0].contains("test was cut short while it changed a, b, c, d/new"));
    scene.write("ws/c", "mended by hand");
    assert!(project.checkpoints.undo().unwrap_err().to_string().contains("c has changed"));
    scene.write("ws/c", b"ne/c\xff\r\n");
    project.undo();
    assert_eq!(scene.snapshot(), before);
}

#[test]
fn a_kill_before_any_change_leaves_nothing_to_undo() {
    for bytes_lost in [0, 100] {
        let project = Project::new();
        let before = project.scene.snapshot();
        project.write(&["d/new"]);
        cut_short(&project.checkpoints, 0);
        fs::remove_dir_all(project.scene.path("ws/d")).unwrap();
        let pending = fs::File::options().write(true).open(stored(&project.checkpoints, "log/pending")).unwrap();
        pending.set_len(pending.metadata().unwrap().len() - bytes_lost).unwrap();
        assert!(project.checkpoints.undo().unwrap().is_none());
        assert_eq!((project.scene.snapshot(), project.checkpoints.take_warnings()), (before, vec![]));
    }
}

#[test]
fn after_a_kill_a_displaced_file_is_deleted_only_if_the_history_knows_it() {
    let project = Project::new();
    project.write(&["a", "b"]);
    let temp_id = cut_short(&project.checkpoints, 0);
    for (name, bytes) in [("ws/a", &b"ws/a\xff\r\n"[..]), ("ws/b", b"theirs")] {
        let hash = toolcrib_fs::sha256(project.scene.path(name).as_os_str().as_encoded_bytes());
        project.scene.write(&format!("ws/.toolcrib-{temp_id}.{}.swap", &hash[..12]), bytes);
    }
    project.checkpoints.history.recover();
    let notices = project.checkpoints.take_warnings();
    assert_eq!(fs::read_to_string(notices[0].split_once("its version is in ").unwrap().1).unwrap(), "theirs");
    assert_eq!(project.scene.snapshot().len(), 5, "a, b, c, the link and the kept version");
}

#[test]
fn a_damaged_record_is_named_and_costs_no_good_one() {
    let project = Project::new();
    project.write(&["a"]);
    project.write(&["b"]);
    fs::write(stored(&project.checkpoints, "log/2"), [0; 100]).unwrap();
    assert!(project.checkpoints.undo().unwrap_err().to_string().contains("log/2 is damaged"));
    let undone = project.checkpoints.undo().unwrap().unwrap();
    assert!(undone.files[0].ends_with("a") && undone.notes[0].contains("(1 damaged)"), "{undone:?}");
}

#[test]
fn undo_says_where_the_history_was_cut() {
    let mut project = Project::new();
    project.scene.limits = Limits { steps: 1, operations_between_tidying: 1, ..Limits::default() };
    project.checkpoints = project.scene.open("ws");
    project.write(&["a"]);
    project.write(&["b"]);
    project.undo();
    assert!(project.checkpoints.undo().unwrap().is_none());
    assert!(project.checkpoints.take_warnings()[0].contains("history was cut"));
}

#[test]
fn undo_follows_no_link_that_has_taken_a_folders_place() {
    let project = Project::new();
    project.write(&["old/f"]);
    project.rename("old/f", "new/f");
    fs::remove_dir(project.scene.path("ws/old")).unwrap();
    symlink("new", project.scene.path("ws/old")).unwrap();
    assert!(project.checkpoints.undo().unwrap_err().to_string().contains("old has changed"));
    assert!(project.scene.path("ws/new/f").exists());
}

#[test]
fn extended_attributes_come_back_and_a_later_one_stays() {
    let project = Project::new();
    let label = |name: &str| xattr::get(project.scene.path(name), "user.note").unwrap();
    xattr::set(project.scene.path("ws/b"), "user.note", b"old").unwrap();
    project.checkpoints.save().unwrap();
    fs::remove_file(project.scene.path("ws/b")).unwrap();
    project.checkpoints.checkpoint().unwrap();
    project.write(&["a"]);
    xattr::set(project.scene.path("ws/a"), "user.note", b"mine").unwrap();
    project.checkpoints.rewind(Some(1), RestoreOptions::default()).unwrap();
    assert_eq!(project.scene.read("ws/a"), b"ws/a\xff\r\n");
    assert_eq!([label("ws/a"), label("ws/b")], [Some("mine".into()), Some("old".into())]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_default_acl_is_not_added_by_an_edit_a_move_or_an_undo() {
    let project = Project::new();
    // The format's version, then a tag, permissions and an id for: the owner, user 1234, the group, the mask, others.
    let mut acl = 2u32.to_le_bytes().to_vec();
    for (tag, permissions, id) in [(1u16, 7u16, !0u32), (2, 7, 1234), (4, 5, !0), (16, 7, !0), (32, 0, !0)] {
        acl.extend([&tag.to_le_bytes()[..], &permissions.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    xattr::set(project.scene.path("ws"), "system.posix_acl_default", &acl).unwrap();
    let attributes = |name: &str| {
        let file = fs::File::open(project.scene.path("ws").join(name)).unwrap();
        Attributes::of(&file, &file.metadata().unwrap())
    };
    let before = attributes("b");

    project.write(&["b", "fresh"]);
    assert_eq!(attributes("b"), before);
    assert_ne!(attributes("fresh").extended, before.extended, "a new file does inherit it");
    project.rename("b", "moved");
    assert_eq!(attributes("moved"), before);
    for _ in 0..2 {
        project.undo();
        assert_eq!(attributes("b"), before);
    }
}

#[test]
fn the_store_is_private_and_an_edit_saves_no_other_file() {
    let project = Project::new();
    project.write(&["a"]);
    for entry in toolcrib_tree::descendants(&project.scene.path("state")).filter(|it| !it.path().is_symlink()) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
    let content = fs::read(stored(&project.checkpoints, "content/chunks")).unwrap();
    let has = |name: &Path| content.windows(4).any(|bytes| bytes == name.as_os_str().as_encoded_bytes());
    assert_eq!(["ws/a", "ws/b"].map(Path::new).map(has), [true, false]);
}

#[test]
fn an_undo_that_another_edit_overtakes_changes_nothing() {
    let project = Project::new();
    let last_edit = || project.checkpoints.history.opened().store.lock().unwrap().log().last_id().unwrap();
    project.write(&["new"]);
    let chosen = last_edit();
    // This leaves the file as the undo would, so the files alone show no conflict.
    project.rename("new", "moved");

    let error = project.checkpoints.history.restore(Goal::Undo(chosen), RestoreOptions::default()).unwrap_err();
    assert_eq!(error.kind(), CheckpointErrorKind::NotFound, "{error}");
    assert_eq!(project.undo(), ["moved", "new"]);
    assert_eq!(project.undo(), ["new"]);
}

#[test]
fn a_rewind_that_waits_for_its_files_takes_back_no_newer_step() {
    let project = Project::new();
    project.write(&["a"]);
    let locks = EditLocks::acquire(&[project.scene.path("ws/a")], None, &Wait::default()).unwrap();
    // The rewind makes this file once it has a plan.
    let in_use = stored(&project.checkpoints, "content/in-use");
    fs::remove_file(&in_use).ok();

    thread::scope(|scope| {
        let rewinding = scope.spawn(|| project.checkpoints.rewind(None, RestoreOptions::default()));
        while !in_use.exists() && !rewinding.is_finished() {
            thread::yield_now();
        }
        project.write(&["b"]);
        drop(locks);
        let error = rewinding.join().unwrap().unwrap_err().to_string();
        assert!(error.contains("another process has just added a step"), "{error}");
    });
    assert_eq!(["ws/a", "ws/b"].map(|name| project.scene.read(name)), [b"new"; 2]);
}

#[test]
fn an_amendment_leaves_out_what_another_call_has_edited() {
    let project = Project::new();
    let history = &project.checkpoints.history;
    let edits = ["a", "b"].map(|name| with_bytes(project.load(name).unwrap(), b"first"));
    let first = history.edit(&Call::new("first", "test"), &edits, &EditLocks::default()).unwrap().unwrap();
    project.write(&["a"]);
    project.scene.write("ws/b", "formatted");

    assert_eq!(history.amend(&[first]).unwrap(), [project.scene.path("ws/b")]);
    assert_eq!(project.undo(), ["a"]);
    assert_eq!(project.scene.read("ws/a"), b"first");
}
