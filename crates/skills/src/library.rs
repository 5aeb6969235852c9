//! The skills as they are now, offered as a tool and as prompts.
//!
//! The last scan is kept, and is used for as long as none of the paths that it looked at has changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use toolcrib_core::{Caller, Diagnostic, Prompt, PromptSource, Tool, ToolError, ToolSource, async_trait, blocking};
use toolcrib_fs::watch::{Inputs, Watch};

use crate::places::Places;
use crate::skill::{in_mode, resolve};
use crate::tool::{self, SkillsTool};
use crate::{Skill, SkillState, discovery, listing, load};

/// Policy may ask about thousands of paths in one search, and need not have all skills looked at for each.
const FRESH_ENOUGH_FOR_POLICY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Library {
    cache: Arc<ScanCache>,
    watch: Arc<Watch>,
}

struct ScanCache {
    places: Places,
    scan: Mutex<Option<Scan>>,
}

struct Scan {
    skills: Arc<[Skill]>,
    inputs: Inputs,
    checked: Instant,
}

impl ScanCache {
    fn last_scan(&self) -> MutexGuard<'_, Option<Scan>> {
        self.scan.lock()
    }

    /// Scans again if anything has changed.
    fn current<T>(&self, max_age: Duration, read: impl FnOnce(&Scan) -> T) -> T {
        let mut last = self.last_scan();
        let scan = match last.take() {
            Some(scan) if scan.checked.elapsed() < max_age => scan,
            Some(scan) if scan.inputs.are_current() => Scan { checked: Instant::now(), ..scan },
            stale => {
                let mut inputs = Inputs::start();
                let skills: Arc<[Skill]> = discovery::scan(&self.places, &mut inputs).into();
                if stale.is_some_and(|stale| stale.skills != skills) {
                    self.places.notifier.changed();
                }
                Scan { skills, inputs, checked: Instant::now() }
            }
        };
        read(last.insert(scan))
    }
}

impl Library {
    pub(crate) fn new(places: Places) -> Self {
        Self { cache: Arc::new(ScanCache { places, scan: Mutex::default() }), watch: Arc::default() }
    }

    pub(crate) fn skills(&self) -> Arc<[Skill]> {
        self.cache.current(Duration::ZERO, |scan| scan.skills.clone())
    }

    pub(crate) fn modes(&self) -> Vec<String> {
        self.cache.places.main_folders(&mut Inputs::start()).into_iter().filter_map(|folder| folder.mode).collect()
    }

    /// Whether a resolved path is one of a skill's own files.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        self.cache.current(FRESH_ENOUGH_FOR_POLICY, |scan| {
            let loaded = scan.skills.iter().filter(|skill| skill.state != SkillState::Broken);
            loaded.flat_map(|skill| &skill.real_paths).any(|own| path.starts_with(own))
        })
    }

    /// The files of the skills, by their names and their real paths, for a model to run their scripts.
    pub(crate) fn folders(&self) -> Vec<PathBuf> {
        self.cache.current(FRESH_ENOUGH_FOR_POLICY, |scan| {
            let mut folders = Vec::new();
            for skill in scan.skills.iter().filter(|skill| skill.state != SkillState::Broken) {
                folders.extend(skill.file.as_deref().and_then(Path::parent).map(Path::to_owned));
                folders.extend_from_slice(&skill.real_paths);
            }
            folders
        })
    }

    async fn refreshed(&self) -> Arc<[Skill]> {
        let library = self.clone();
        let skills = blocking(move || Ok(library.skills())).await.unwrap_or_default();
        let faults = skills.iter().filter(|skill| skill.state == SkillState::Broken).flat_map(|skill| &skill.problems);
        for fault in faults {
            self.cache.places.notifier.report(fault.clone());
        }
        let notifier = self.cache.places.notifier.clone();
        if !notifier.is_watched() {
            return skills;
        }
        let cache = self.cache.clone();
        let report = move |problem| notifier.report(Diagnostic::new(problem));
        self.watch.ensure(report, move || {
            let cache = cache.clone();
            let paths =
                blocking(move || Ok(cache.current(Duration::ZERO, |scan| scan.inputs.paths().cloned().collect())));
            async { paths.await.unwrap_or_default() }
        });
        skills
    }
}

#[async_trait]
impl ToolSource for Library {
    fn may_own(&self, name: &str) -> bool {
        tool::NAMES.contains(&name)
    }

    async fn tools(&self, mode: &str) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(SkillsTool::new(self.refreshed().await, mode))]
    }
}

#[async_trait]
impl PromptSource for Library {
    async fn instructions(&self, caller: &Caller) -> Option<String> {
        caller.tool(tool::NAMES[0]).await?;
        let list = listing::for_models(&self.refreshed().await, caller.mode());
        Some(format!(
            "When one of these skills fits the task, load it with the `skills` tool first, and follow it.\n{list}"
        ))
    }

    async fn prompts(&self, caller: &Caller) -> Vec<Prompt> {
        let skills = self.refreshed().await;
        let offered = in_mode(&skills, caller.mode()).into_iter().filter(|skill| skill.state.is_for_the_user());
        offered.map(|skill| Prompt::new(&skill.name, &skill.description)).collect()
    }

    async fn render(&self, name: &str, words: &str, caller: &Caller) -> Option<Result<String, ToolError>> {
        let skill = resolve(&self.refreshed().await, name, caller.mode())
            .filter(|skill| skill.state.is_for_the_user())?
            .clone();
        let words = words.to_owned();
        Some(blocking(move || load::instructions(&skill, &words, |_| true)).await)
    }
}
