//! Serving many clients over streamable HTTP.
//!
//! Any local program, and any web page in the user's browser, can reach a port on loopback. So a request needs the
//! bearer token, and a known `Host` and `Origin`.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use axum::serve::ListenerExt;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use toolcrib_core::{Caller, Lifespan};
use uuid::Uuid;

use super::handler::Handler;
use super::instructions::Instructions;
use super::sessions::Sessions;
use super::shutdown::Shutdown;
use super::suspended::SuspendedCalls;

const MAX_REQUEST_BYTES: usize = 16 << 20;

/// A port to serve on, and who may use it. It asks for a random bearer token, unless told otherwise.
///
/// A request's `Host` and `Origin` must be loopback, the bound address, or [allowed](Self::allow_host). There is no TLS.
///
/// ```no_run
/// # async fn serve(server: toolcrib_mcp::Server) -> std::io::Result<()> {
/// let http = toolcrib_mcp::Http::bind(([127, 0, 0, 1], 8931).into()).await?;
/// println!("Connect to {} with the token {}", http.url(), http.token().unwrap_or_default());
/// server.serve_http(http).await
/// # }
/// ```
pub struct Http {
    listener: TcpListener,
    address: SocketAddr,
    token: Option<String>,
    hosts: Vec<String>,
}

impl Http {
    /// Takes the port. Port 0 stands for any free one.
    pub async fn bind(address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let address = listener.local_addr()?;
        let own = if address.is_ipv6() { format!("[{}]", address.ip()) } else { address.ip().to_string() };
        let hosts = vec!["localhost".into(), "127.0.0.1".into(), "[::1]".into(), own];
        let token = [Uuid::new_v4(), Uuid::new_v4()].map(|half| half.simple().to_string()).concat();
        Ok(Self { listener, address, token: Some(token), hosts })
    }

    /// Sets the bearer token. A blank one is an error.
    pub fn with_token(mut self, token: &str) -> io::Result<Self> {
        if token.trim().is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "the token is empty"));
        }
        self.token = Some(token.trim().to_owned());
        Ok(self)
    }

    /// Lets every program on this machine in. On any address but loopback, that is an error.
    pub fn without_token(mut self) -> io::Result<Self> {
        self.token = None;
        if self.address.ip().is_loopback() {
            return Ok(self);
        }
        Err(io::Error::new(io::ErrorKind::InvalidInput, "only a loopback address can be served without a token"))
    }

    /// Accepts this name in the `Host` and `Origin` headers, beside loopback and the bound address.
    #[must_use]
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.hosts.push(name.into());
        self
    }

    /// The address for clients.
    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// The bearer token that clients have to send.
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    pub(super) async fn serve(self, caller: Caller, instructions: Instructions) -> io::Result<()> {
        let Self { listener, address, token, hosts } = self;
        let shutdown = Shutdown::default();
        let suspended = SuspendedCalls::default();
        let _cancel_on_return = shutdown.drop_guard();

        let mut config = StreamableHttpServerConfig::default().enforce_origin_validation();
        let origins = |host: &String| [format!("http://{host}:{}", address.port()), format!("https://{host}:443")];
        config.allowed_origins = hosts.iter().flat_map(origins).collect();
        config.allowed_hosts = hosts;
        config.max_request_body_bytes = MAX_REQUEST_BYTES;
        config.cancellation_token = shutdown.input.clone();
        let sessions = Sessions::new(caller.toolset().clone());
        let session = move || {
            let caller = caller.fork().lasting(Lifespan::Stateless);
            Ok(Handler::new(caller, instructions.clone(), shutdown.clone(), suspended.clone()))
        };

        let check_token = middleware::from_fn(move |request: Request, next: Next| {
            let is_allowed = token.as_ref().is_none_or(|token| carries(&request, token));
            async move {
                if is_allowed {
                    return next.run(request).await;
                }
                let why = "Send the token that `toolcrib serve` printed, as `Authorization: Bearer TOKEN`.";
                (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], why).into_response()
            }
        });
        let service = StreamableHttpService::new(session, Arc::new(sessions), config);
        let routes = Router::new().route_service("/mcp", service.clone()).route_service("/", service);
        // Events are small, and Nagle's algorithm would hold each back for 40 ms.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        axum::serve(listener, routes.route_layer(check_token)).await
    }
}

fn carries(request: &Request, token: &str) -> bool {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    header.is_some_and(|(scheme, sent)| {
        scheme.eq_ignore_ascii_case("bearer") && bool::from(sent.trim().as_bytes().ct_eq(token.as_bytes()))
    })
}
