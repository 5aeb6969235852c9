//! `toolcrib serve`

use std::time::Duration;

use anyhow::Result;
use toolcrib::Caller;

use crate::args::{Options, ServeArgs};
use crate::session::require_project;
use crate::status::Status;

pub(super) async fn run(mut caller: Caller, options: &Options, args: &ServeArgs) -> Result<Status> {
    require_project(&caller, options)?;
    if let Some(seconds) = args.client_timeout {
        caller = caller.giving_up_after(Duration::from_secs(seconds.into()));
    }
    serve(caller, args).await?;
    Ok(Status::Success)
}

#[cfg(feature = "mcp")]
async fn serve(caller: Caller, args: &ServeArgs) -> Result<()> {
    // Few clients show a server's stderr, so the model is told what was held back at the start.
    #[allow(unused_mut, reason = "only one feature adds to it")]
    let mut notes: Vec<_> = caller.toolset().diagnostics().iter().map(note_for_model).collect();
    #[cfg(feature = "js")]
    notes.extend(plugin_rules(&caller).await);
    let host = caller.toolset().plugin::<toolcrib::Host>().cloned();
    let shortfall = move || Some(format!("Tell the user once: {}", host?.shortfall()?));
    let server = toolcrib::mcp::Server::new(caller).instructions(notes.join("\n")).addendum(shortfall);
    match &args.http {
        None => {
            if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
                crate::print::hint("Speaking MCP on stdin and stdout: this is for a client to start. Ctrl-D ends it.");
            }
            Ok(server.serve_stdio().await?)
        }
        #[cfg(feature = "mcp-http")]
        Some(address) => Ok(server.serve_http(listen(address, args).await?).await?),
        #[cfg(not(feature = "mcp-http"))]
        Some(_) => Err(super::lacks("serve --http", "mcp-http")),
    }
}

/// A model that is told how to grant trust will try to.
#[cfg(feature = "mcp")]
fn note_for_model(diagnostic: &toolcrib::Diagnostic) -> String {
    let mut note = diagnostic.clone();
    let advice = note.users_step.take().map(|_| " Only the user can change that; `toolcrib doctor` shows them how.");
    format!("Note: {note}.{}", advice.unwrap_or_default())
}

/// They go into the handshake, which a client gives only so long. The plugins go on loading in any case.
#[cfg(all(feature = "mcp", feature = "js"))]
async fn plugin_rules(caller: &Caller) -> Option<String> {
    const PATIENCE: Duration = Duration::from_secs(10);
    let caller = caller.clone();
    let rules = tokio::spawn(async move { caller.toolset().plugin::<toolcrib::CustomTools>()?.rules(&caller).await });
    match tokio::time::timeout(PATIENCE, rules).await {
        Ok(Ok(rules)) => rules,
        _ => Some("Note: the custom tools were still loading, so any rules of their plugins are missing here.".into()),
    }
}

#[cfg(not(feature = "mcp"))]
async fn serve(_: Caller, _: &ServeArgs) -> Result<()> {
    Err(super::lacks("serve", "mcp"))
}

#[cfg(feature = "mcp-http")]
async fn listen(address: &str, args: &ServeArgs) -> Result<toolcrib::mcp::Http> {
    use std::net::{SocketAddr, ToSocketAddrs};

    use anyhow::Context;

    use crate::{print, unix};

    let found = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => Some(SocketAddr::from(([127, 0, 0, 1], port))),
        Err(_) => address.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6)),
    };
    let found = found.with_context(|| format!("`{address}` is neither a port nor HOST:PORT"))?;
    let mut http = toolcrib::mcp::Http::bind(found).await.with_context(|| format!("cannot listen on {found}"))?;
    for name in &args.allow_host {
        http = http.allow_host(name);
    }
    let (http, token) = match std::env::var("TOOLCRIB_TOKEN").ok().filter(|token| !token.trim().is_empty()) {
        _ if args.no_auth => (http.without_token()?, "none".to_owned()),
        Some(token) => (http.with_token(&token)?, "the value of TOOLCRIB_TOKEN".to_owned()),
        None => {
            let token = http.token().unwrap_or_default().to_owned();
            (http, token)
        }
    };
    unix::hide_own_environment();
    print::info(format_args!("Serving at {}\nBearer token: {token}", http.url()));
    if found.ip().is_unspecified() && args.allow_host.is_empty() {
        print::warning("other machines are refused until --allow-host gives the name or address that they use");
    }
    Ok(http)
}
