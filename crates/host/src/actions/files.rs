//! Reading and changing files.

use parking_lot::Mutex;
use toolcrib_core::{Effect, Prepared, ResolvedPath, ToolError, blocking};

use super::Actions;
use crate::files::{Baseline, Draft, require_no_link};

const MAX_READ_MEGABYTES: u64 = 64;

/// The files as they were when the approver saw [`Actions::preview`].
struct Previewed(Mutex<Baseline>);

impl Actions {
    /// The bytes of a regular file of up to 64 MB, with its real secrets.
    pub async fn read(&self, file: &ResolvedPath) -> Result<Vec<u8>, ToolError> {
        self.cx.check([Effect::Read(file.clone())]).await?;
        let file = file.clone();
        blocking(move || {
            require_no_link(file.real())
                .and_then(|()| toolcrib_fs::read(file.real(), MAX_READ_MEGABYTES))
                .map_err(|error| ToolError::failed(format_args!("cannot read {file}: {error}")))
        })
        .await
    }

    /// Replaces a file's bytes, or creates it with its folders. It is an [`edit`](Self::edit) that reads nothing.
    pub async fn write(&self, file: &ResolvedPath, bytes: impl Into<Vec<u8>>) -> Result<(), ToolError> {
        let (files, file, bytes) = (vec![file.clone()], file.clone(), bytes.into());
        let effects = vec![Effect::Write(file.clone())];
        let hides_old_text = !self.cx.may_read(file.clone());
        let stage = move |draft: &mut Draft| {
            if hides_old_text {
                draft.set_preview(format!("Write {file}\n{}", String::from_utf8_lossy(&bytes)));
            }
            draft.write(&file, bytes)
        };
        self.change(effects, files, stage).await
    }

    /// Makes the changes that `stage` puts on a [`Draft`]: all of them or none, as one edit in the history.
    ///
    /// Each of `files` counts as read and written, and the draft refuses any other. If the user is asked, they see the
    /// diff, and a file that changes while they decide is not overwritten. `stage` runs once, and may block. Other edits
    /// of these files, in any process, wait meanwhile.
    pub async fn edit<T: Send + 'static>(
        &self,
        files: impl IntoIterator<Item = ResolvedPath>,
        stage: impl FnOnce(&mut Draft) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let files: Vec<_> = files.into_iter().collect();
        self.change(edit_effects(&files), files, stage).await
    }

    /// For [`Tool::prepare`](toolcrib_core::Tool::prepare): the diff that [`edit`](Self::edit) would make.
    ///
    /// It writes nothing. The call's edit then refuses if one of the files has changed since.
    pub async fn preview<T>(
        &self,
        files: impl IntoIterator<Item = ResolvedPath>,
        stage: impl FnOnce(&mut Draft) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<Prepared, ToolError> {
        let files: Vec<_> = files.into_iter().collect();
        // What the tool declared is about to be put to the user, and they need the diff to decide.
        let declared = self.cx.effects();
        let reads = files.iter().cloned().map(Effect::Read);
        let undeclared: Vec<_> = reads.filter(|read| !declared.contains(read)).collect();
        self.cx.check(undeclared).await?;
        let mut draft = Draft::of(&files, self.cx.secrets());
        blocking(move || {
            stage(&mut draft)?;
            Ok(Prepared::preview(draft.preview()).state(Previewed(Mutex::new(draft.into_baseline()))))
        })
        .await
    }

    async fn change<T: Send + 'static>(
        &self,
        effects: Vec<Effect>,
        files: Vec<ResolvedPath>,
        stage: impl FnOnce(&mut Draft) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let mut stage = Some(stage);
        let mut shown = None;
        let preview = async {
            let Some(stage) = stage.take() else { return String::new() };
            let mut draft = Draft::of(&files, self.cx.secrets());
            let staged = blocking(move || Ok((stage(&mut draft)?, draft.preview(), draft))).await;
            match shown.insert(staged) {
                Ok((_, preview, _)) => std::mem::take(preview),
                Err(error) => format!("The call will change nothing, and tell the model:\n{error}"),
            }
        };
        self.cx.check_with_preview(effects, preview).await?;

        match (stage, shown) {
            (Some(stage), _) => self.commit(files, stage).await,
            (None, Some(staged)) => {
                let (value, _, approved) = staged?;
                self.commit(files, |draft| draft.repeat(approved)).await.map(|()| value)
            }
            (None, None) => Err(ToolError::cancelled()),
        }
    }

    async fn commit<T: Send + 'static>(
        &self,
        files: Vec<ResolvedPath>,
        stage: impl FnOnce(&mut Draft) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        // With the token taken, a call that is cancelled in mid-write still reports what happened.
        self.cx.cancellation();
        let Self { host, cx, .. } = self.clone();
        blocking(move || {
            host.edit(&cx, &files, |draft| {
                if let Some(Previewed(baseline)) = cx.prepared() {
                    draft.require_unchanged(&mut baseline.lock())?;
                }
                stage(draft)
            })
        })
        .await
    }
}

fn edit_effects(files: &[ResolvedPath]) -> Vec<Effect> {
    files.iter().flat_map(|file| [Effect::Read(file.clone()), Effect::Write(file.clone())]).collect()
}
