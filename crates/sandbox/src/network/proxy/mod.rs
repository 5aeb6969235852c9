//! An HTTP proxy on the private loopback: tunnels for HTTPS and anything else, and plain HTTP request by request.
//!
//! A command's proxy URL has a random password, which leads to its [`Pass`]. Java sends none, so a random address
//! of the loopback leads there too. A command is thus not handed what a person approved for another call.
//!
//! TLS is not opened, so policy sees the host and nothing more.

mod route;
mod target;

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Weak};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request, StatusCode, server, service, upgrade};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinHandle;
use toolcrib_core::text::root_cause;

use self::route::Route;
use self::target::Target;
use super::{Entrance, Pass, accept_all};

const MAX_HEAD_BYTES: usize = 64 << 10;
/// Also how long a connection may be idle between requests.
const TIME_FOR_HEAD: Duration = Duration::from_secs(30);
const USER: &str = "toolcrib";
/// These are about one connection, and do not travel on.
const HOP_HEADERS: [&str; 7] =
    ["connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "upgrade"];

type Response = hyper::Response<Either<Incoming, Full<Bytes>>>;

pub(super) struct Proxy {
    port: u16,
    shared: Arc<Shared>,
    accepting: JoinHandle<()>,
}

struct Shared {
    admitted: Mutex<Vec<Admitted>>,
    users_proxy: Matcher,
}

/// A pass, and the two things that lead to it.
struct Admitted {
    pass: Weak<Pass>,
    credentials: String,
    address: Ipv4Addr,
}

impl Proxy {
    pub(super) fn start(listener: TcpListener) -> io::Result<Self> {
        let port = listener.local_addr()?.port();
        let shared = Arc::new(Shared { admitted: Mutex::default(), users_proxy: Matcher::from_env() });
        let for_task = shared.clone();
        let accepting = tokio::spawn(accept_all(listener, move |stream, place| {
            tokio::spawn(serve(stream, for_task.clone(), Arc::new(place)));
        }));
        Ok(Self { port, shared, accepting })
    }

    /// It stops with the runtime that it was started on.
    pub(super) fn is_running(&self) -> bool {
        !self.accepting.is_finished()
    }

    pub(super) fn admit(&self, pass: &Arc<Pass>) -> Entrance {
        let credentials = format!("{USER}:{}", uuid::Uuid::new_v4().simple());
        let url = format!("http://{credentials}@127.0.0.1:{}", self.port);
        // It is never 127.0.0.1, nor the address for broadcasts.
        let [second, third, fourth, ..] = uuid::Uuid::new_v4().into_bytes();
        let address = Ipv4Addr::new(127, second.clamp(1, 254), third, fourth);

        let mut admitted = self.shared.admitted.lock();
        admitted.retain(|earlier| earlier.pass.strong_count() > 0);
        admitted.push(Admitted { pass: Arc::downgrade(pass), credentials, address });
        Entrance { url, own_address: address, port: self.port }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl Shared {
    /// The pass of a request that came to this address.
    fn pass_of(&self, headers: &HeaderMap, address: IpAddr) -> Option<Arc<Pass>> {
        let credentials = credentials_in(headers);
        let is_it = |it: &&Admitted| credentials.as_ref() == Some(&it.credentials) || address == it.address;
        let pass = self.admitted.lock().iter().find(is_it)?.pass.upgrade()?;
        (!pass.revoked.is_cancelled()).then_some(pass)
    }
}

fn credentials_in(headers: &HeaderMap) -> Option<String> {
    let header = headers.get(header::PROXY_AUTHORIZATION)?.to_str().ok()?;
    let (_, encoded) = header.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()
}

async fn serve(stream: TcpStream, shared: Arc<Shared>, place: Arc<OwnedSemaphorePermit>) {
    let Ok(address) = stream.local_addr() else { return };
    let service = service::service_fn(move |request: Request<Incoming>| {
        let pass = shared.pass_of(request.headers(), address.ip());
        let (shared, place) = (shared.clone(), place.clone());
        async move { Ok::<_, Infallible>(answer(request, pass, &shared, place).await) }
    });
    let mut server = server::conn::http1::Builder::new();
    server.timer(TokioTimer::new()).header_read_timeout(TIME_FOR_HEAD).max_header_size(MAX_HEAD_BYTES);
    server.preserve_header_case(true).auto_date_header(false);
    server.serve_connection(TokioIo::new(stream), service).with_upgrades().await.ok();
}

async fn answer(
    request: Request<Incoming>,
    pass: Option<Arc<Pass>>,
    shared: &Shared,
    place: Arc<OwnedSemaphorePermit>,
) -> Response {
    let Some(pass) = pass else {
        let mut response = say(StatusCode::PROXY_AUTHENTICATION_REQUIRED, "Use the password that is in $HTTP_PROXY.");
        response.headers_mut().insert(header::PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"toolcrib\""));
        return response;
    };
    let refuse = |status, why: &str| {
        pass.notes.add(why);
        say(status, why)
    };
    let target = match Target::of(request.method(), request.uri()) {
        Ok(target) => target,
        Err(why) => return refuse(StatusCode::BAD_REQUEST, &format!("The sandbox's proxy refused a request: {why}.")),
    };
    if let Err(why) = pass.admit(&target.host).await {
        return refuse(StatusCode::FORBIDDEN, &why);
    }
    let relay = async {
        let route = Route::open(&target, &shared.users_proxy).await?;
        match *request.method() {
            Method::CONNECT => tunnel(request, route, &target, &pass, place).await,
            _ => forward(request, route, &target, &pass).await,
        }
    };
    relay.await.unwrap_or_else(|error| {
        let why = format!("The sandbox's proxy could not reach {}: {}.", target.authority(), root_cause(&error));
        refuse(StatusCode::BAD_GATEWAY, &why)
    })
}

async fn tunnel(
    request: Request<Incoming>,
    route: Route,
    target: &Target,
    pass: &Pass,
    place: Arc<OwnedSemaphorePermit>,
) -> io::Result<Response> {
    let mut server = route.into_tunnel(target).await?;
    tokio::spawn(pass.revoked.clone().run_until_cancelled_owned(async move {
        if let Ok(client) = upgrade::on(request).await {
            copy_bidirectional(&mut TokioIo::new(client), &mut server).await.ok();
        }
        drop(place);
    }));
    Ok(Response::new(Either::Right(Full::default())))
}

async fn forward(mut request: Request<Incoming>, route: Route, target: &Target, pass: &Pass) -> io::Result<Response> {
    remove_hop_headers(request.headers_mut());
    let mut response = route.send(request, target, pass.revoked.clone()).await?;
    remove_hop_headers(response.headers_mut());
    Ok(response.map(Either::Left))
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}

fn say(status: StatusCode, text: &str) -> Response {
    let mut response = Response::new(Either::Right(Full::from(format!("{text}\n"))));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    response
}
