//! Text that plugins offer: for the system prompt, and for the user to pick.

use async_trait::async_trait;
use futures_util::future::join_all;

use crate::{Caller, Effect, ResolvedPath, ToolError, Verdict};

/// A message that the user can pick by name, as a slash command, and add words of their own to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prompt {
    /// The name.
    pub name: String,
    /// What it is for.
    pub description: String,
}

impl Prompt {
    /// A prompt for [`PromptSource::prompts`] to list.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into() }
    }
}

/// Text that a plugin offers to the host. It may depend on the caller's mode and tools.
///
/// The program collects the text with [`Caller::instructions`] and [`Caller::prompts`], and decides where it goes. Each
/// method offers nothing by default.
///
/// ```
/// use toolcrib_core::{Caller, PromptSource, async_trait};
///
/// struct PlanFirst;
///
/// #[async_trait]
/// impl PromptSource for PlanFirst {
///     async fn instructions(&self, caller: &Caller) -> Option<String> {
///         (caller.mode() == "plan").then(|| "End with a numbered plan.".to_owned())
///     }
/// }
/// ```
#[async_trait]
pub trait PromptSource: Send + Sync + 'static {
    /// What belongs in the system prompt.
    async fn instructions(&self, _caller: &Caller) -> Option<String> {
        None
    }

    /// The prompts that the user can pick.
    async fn prompts(&self, _caller: &Caller) -> Vec<Prompt> {
        Vec::new()
    }

    /// The message for one of its prompts, with the user's `words`. `None` if the name is not its own.
    async fn render(&self, _name: &str, _words: &str, _caller: &Caller) -> Option<Result<String, ToolError>> {
        None
    }
}

impl Caller {
    /// The plugins' text for a system prompt. It is empty if they have none.
    pub async fn instructions(&self) -> String {
        let texts = join_all(self.toolset.0.prompts.iter().map(|source| source.instructions(self))).await;
        self.masked(&texts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
    }

    /// Text for a prompt, with a stand-in for each secret.
    pub fn masked(&self, text: &str) -> String {
        if !text.is_empty() {
            self.toolset.secrets().refresh();
        }
        self.toolset.secrets().mask(text).into_owned()
    }

    /// Whether a file that the user chose for a prompt may go into it: no rule objects, and it is no file of secrets.
    pub fn may_quote(&self, file: &ResolvedPath) -> bool {
        let (policy, read) = (&self.toolset.0.policy, Effect::Read(file.clone()));
        let is_secret = policy.guards.is_secret(&read) || self.toolset.secrets().is_env_file(file.real());
        policy.rule_verdict(&read, self.mode()) == Verdict::Allow && !is_secret
    }

    /// The plugins' prompts for the user to pick, such as skills.
    pub async fn prompts(&self) -> Vec<Prompt> {
        let mut prompts = join_all(self.toolset.0.prompts.iter().map(|source| source.prompts(self))).await.concat();
        self.toolset.secrets().refresh();
        for prompt in &mut prompts {
            self.toolset.secrets().mask_in_place(&mut prompt.description);
        }
        prompts
    }

    /// The message for one of the [`prompts`](Self::prompts), with the user's `words`. `None` if there is no such one.
    pub async fn render_prompt(&self, name: &str, words: &str) -> Option<Result<String, ToolError>> {
        for source in &self.toolset.0.prompts {
            if let Some(message) = source.render(name, words, self).await {
                return Some(message.map(|message| self.masked(&message)));
            }
        }
        None
    }
}
