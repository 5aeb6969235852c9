//! The Model Context Protocol in both directions: a [`Bridge`] makes servers' tools part of a toolset, and a
//! [`Server`] offers a toolset to clients.
//!
//! Neither adds anything to a call: it takes the same pipeline as any other, and the client's user is the person whom
//! that pipeline asks. No type of the underlying MCP library appears in this crate's API.
//!
//! ```no_run
//! # async fn serve() -> Result<(), Box<dyn std::error::Error>> {
//! use toolcrib_mcp::{Bridge, Server};
//!
//! let tools = toolcrib_core::Toolset::builder(".").plugin(Bridge::default().settings_file(".mcp.json")).build()?;
//! Server::new(tools.caller()).serve_stdio().await?;
//! tools.shutdown().await;
//! # Ok(()) }
//! ```
//!
//! The features `bridge` and `server` each build without the other. `bridge-http` adds servers behind a URL and OAuth,
//! and `server-http` adds serving over HTTP.

#![cfg(any(feature = "bridge", feature = "server"))]
#![cfg_attr(
    not(all(feature = "bridge", feature = "server")),
    allow(dead_code, reason = "what the halves share serves both")
)]

#[cfg(feature = "bridge")]
mod bridge;
mod lines;
mod malformed;
mod relay;
#[cfg(feature = "server")]
mod server;

use rmcp::ErrorData;

#[cfg(feature = "bridge")]
pub use crate::bridge::{Bridge, ServerState, ServerStatus, add_server, remove_server, server_names};
#[cfg(feature = "server-http")]
pub use crate::server::Http;
#[cfg(feature = "server")]
pub use crate::server::{Extension, Failure, Link, Server, stdio};

/// Reads MCP's JSON as rmcp's type for it.
fn typed<T: serde::de::DeserializeOwned>(json: serde_json::Value) -> Result<T, ErrorData> {
    serde_json::from_value(json).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
