//! The user's configuration: config files, trust in a project, other agents' files, and command hooks.
//!
//! [`Sources`] says where to look, and [`Settings`] is what was found. Reading and building are two steps, so that a
//! program can show what was read, or record the user's trust in a [`Project`], without starting anything. Each file is
//! read once, so what is shown or trusted is what the toolset obeys. This crate knows no tool: the `toolcrib` crate sets
//! those up as the settings say.
//!
//! 1. `file` parses one config file into the types of `keys`, `hook` and `agent`, which also give the JSON Schema.
//! 2. `project` reads the workspace's own files and looks them up in the list that `trust` stores. `loosenings` says
//!    what a project's config could do with that trust. `imports` reads other agents' files.
//! 3. `layers` stacks the files (the user's, the project's, the caller's) and works out the value of each key.
//!    An untrusted file can only tighten. `sandbox` does the same for the sandbox's keys.
//! 4. `settings` holds the result, and turns it into a policy and a host. `plugins` says where the tools are, and `hooks`
//!    runs the user's commands around calls.
//!
//! A new key goes into `keys`. If it can loosen anything, read it from trusted files only (`Layers::get`) and name it in
//! `loosenings`. If it needs a feature, name it in `ConfigFile::idle_keys`.

mod agent;
mod file;
mod hook;
mod hooks;
mod imports;
mod keys;
mod layers;
mod loosenings;
mod missing_guards;
mod network;
mod plugins;
mod project;
mod sandbox;
mod seconds;
mod settings;
mod sources;
mod trust;
mod variables;

pub use crate::agent::{AgentConfig, ToolFormat};
pub use crate::imports::agents_with_files;
pub use crate::keys::{SandboxLevel, config_schema};
pub use crate::plugins::{McpSettings, ToolFolder};
pub use crate::project::Project;
pub use crate::settings::Settings;
pub use crate::sources::{GuardFinder, Sources};
