//! From a file to what it exports: it is bundled, unless the cache has it, and its top level is run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use toolcrib_core::{Diagnostic, ToolError, async_trait};
use toolcrib_fs::watch::Inputs;
use toolcrib_scripts::{Exports, Loaded, Loader};

use crate::bundle::{Bundle, Description, Module};
use crate::cache::{self, Entry};
use crate::finder::Clues;
use crate::node::{Failure, Node};
use crate::plugin::{PluginHooks, Rules};
use crate::pool::Pool;
use crate::tool::ScriptTool;

const TIME_TO_LOAD: Duration = Duration::from_secs(15);
/// These change when npm installs something.
const PACKAGE_FILES: [&str; 2] = ["node_modules", "node_modules/.package-lock.json"];

pub(crate) struct Scripts {
    pool: Arc<Pool>,
    cache_has_grown: AtomicBool,
}

impl Scripts {
    pub(crate) fn new(pool: Pool) -> Self {
        Self { pool: Arc::new(pool), cache_has_grown: AtomicBool::new(false) }
    }

    async fn load_one(&self, file: &Path, inputs: &mut Inputs) -> Result<Exports, Diagnostic> {
        let folder = &self.pool.folder.path;
        let mut lease = self.pool.lease().await.map_err(|error| Diagnostic::new(error).at(folder, None))?;
        let outcome = tokio::time::timeout(TIME_TO_LOAD, self.bundle_and_run(&mut lease.node, file, inputs)).await;
        let outcome = outcome
            .unwrap_or_else(|_| Err(ToolError::failed(format_args!("it takes more than {TIME_TO_LOAD:?} to load"))));
        let outcome = outcome.map_err(|error| Diagnostic::new(error).at(file, None))?;
        lease.release();
        outcome.map_err(|failure| {
            for path in failure.inputs {
                inputs.add(path);
            }
            match failure.file.filter(|culprit| file.canonicalize().is_ok_and(|own| own != *culprit)) {
                Some(module) => Diagnostic::new(format_args!("{} (imported by {})", failure.message, file.display()))
                    .at(module, failure.line),
                None => Diagnostic::new(failure.message).at(file, failure.line),
            }
        })
    }

    async fn bundle_and_run(
        &self,
        node: &mut Node,
        file: &Path,
        inputs: &mut Inputs,
    ) -> Result<Result<Exports, Failure>, ToolError> {
        let runtime = &self.pool.runtime;
        let node_version = &runtime.installed(&self.pool.folder.notifier).await?.node_version;
        let cached = runtime.cached(file).filter(|entry| entry.node == *node_version && entry.is_current(file));
        let (bundle, new_fingerprint) = match cached {
            Some(entry) => (entry.bundle, None),
            None => {
                let before_bundling = Inputs::start();
                let request = json!({"kind": "bundle", "file": file.to_string_lossy()});
                let bundle: Bundle = match node.request(request, None).await? {
                    Ok(bundle) => serde_json::from_value(bundle)?,
                    Err(failure) => return Ok(Err(failure)),
                };
                let fingerprint = cache::fingerprint(file, &bundle, before_bundling);
                (bundle, fingerprint)
            }
        };
        for path in &bundle.inputs {
            inputs.add(path);
        }

        let module = Arc::new(Module::new(file.to_owned(), bundle, self.pool.clone()));
        let description: Description = match module.run_in(node).await? {
            Ok(description) => serde_json::from_value(description)?,
            Err(failure) => return Ok(Err(failure)),
        };
        if let (Some(cache), Some(fingerprint)) = (&runtime.cache, new_fingerprint) {
            let entry = Entry {
                bundle: module.bundle.clone(),
                node: node_version.clone(),
                fingerprint,
                is_plugin: description.is_plugin,
                has_hooks: description.has_before_hook || description.has_after_hook,
            };
            // A cache that cannot be written costs only time.
            if cache.put(file, &entry).is_ok() {
                self.cache_has_grown.store(true, Ordering::Relaxed);
            }
        }
        Ok(Ok(self.exports(&module, description)))
    }

    fn exports(&self, module: &Arc<Module>, description: Description) -> Exports {
        for note in description.notes {
            self.pool.folder.notifier.report(Diagnostic::new(note).at(&module.file, None));
        }
        let mut exports = Exports::default();
        for (index, tool) in description.tools.into_iter().enumerate() {
            exports.tools.push(Arc::new(ScriptTool::new(tool, index, module.clone())));
        }
        let (has_before, has_after) = (description.has_before_hook, description.has_after_hook);
        if has_before || has_after {
            exports.hook = Some(Arc::new(PluginHooks { runner: Box::new(module.clone()), has_before, has_after }));
        }
        if description.has_rules {
            exports.rules = Some(Arc::new(Rules(module.clone())));
        }
        exports
    }
}

#[async_trait]
impl Loader for Scripts {
    async fn load(&self, files: &[PathBuf]) -> Vec<Loaded> {
        let Pool { runtime, folder, .. } = &*self.pool;
        self.pool.renew();
        let unavailable = runtime.installed(&folder.notifier).await.err();
        let mut loaded = Vec::new();
        for file in files {
            let mut inputs = Inputs::start();
            // This also finds the modules that only types are imported from, which the bundler skips.
            Clues::of(file, &mut inputs);
            for name in PACKAGE_FILES {
                inputs.add(folder.path.join(name));
                inputs.add(file.with_file_name(name));
            }
            let exports = match &unavailable {
                Some(why) => Err(Diagnostic::new(why)),
                None => self.load_one(file, &mut inputs).await,
            };
            loaded.push(Loaded { inputs, exports });
        }
        if let Some(cache) = &runtime.cache
            && self.cache_has_grown.swap(false, Ordering::Relaxed)
        {
            cache.prune();
        }
        loaded
    }
}
