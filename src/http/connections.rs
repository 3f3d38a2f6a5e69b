//! Accepts connections and assigns them to threads. `axum::serve` has no timeout for reading request headers.

use std::{
    cell::RefCell,
    io,
    net::{IpAddr, SocketAddr},
    pin::pin,
    time::Duration,
};

use axum::{Router, response::Response};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::Handle,
};
use tower::{Layer, Service};
use tower_http::csrf::{CsrfLayer, ProtectionError};

use super::{auth::PEER_ADDRESS, feeds::Feeds, page_cache::PageCacheLayer, router::build_router};
use crate::{
    app_state::AppState,
    infra::{error::Error, runtime::spawn_runtime_thread},
};

/// Also the idle timeout between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 64 * 1024;
/// Most clients connect at the instant that a sale opens. The operating system caps this at its own limit.
const LISTEN_BACKLOG: u32 = 65_535;
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(LISTEN_BACKLOG)
}

/// Serves one core's share of the connections. A request stays on one thread, because moving its memory between cores
/// costs more than load balancing would gain. Each thread has its own router, so that they share no reference counts.
pub struct HttpThread {
    runtime: Handle,
    router: Router,
    csrf: CsrfLayer<fn(ProtectionError) -> Response>,
}

pub fn start_threads(state: &'static AppState) -> io::Result<&'static [HttpThread]> {
    let page_cache = PageCacheLayer::new(state);
    let feeds: &'static Feeds = Box::leak(Box::default());
    let start_thread = |_| {
        // Rejects unsafe methods that a browser marks as cross-site. A proxy may have rewritten `Host`.
        let csrf = CsrfLayer::new().add_trusted_origin(&state.site().public_url).unwrap_or_default();
        let reject: fn(ProtectionError) -> Response = |_| Error::Forbidden.to_problem_response();
        Ok(HttpThread {
            runtime: spawn_runtime_thread("http")?,
            router: build_router(state, page_cache, feeds),
            csrf: csrf.with_rejection_response(reject),
        })
    };
    Ok((0..std::thread::available_parallelism()?.get()).map(start_thread).collect::<io::Result<Vec<_>>>()?.leak())
}

/// Accepts connections until shutdown, and assigns them to `threads` in turn.
pub async fn serve(state: &'static AppState, listener: TcpListener, threads: &'static [HttpThread]) {
    for thread in threads.iter().cycle() {
        let Some(accepted) = state.runtimes.shutdown.run_until_cancelled(listener.accept()).await else { return };
        match accepted.and_then(|(stream, peer)| Ok((stream.into_std()?, peer.ip().to_canonical()))) {
            Ok((stream, peer)) => {
                state.runtimes.tasks.spawn_on(serve_connection(state, stream, peer, thread), &thread.runtime);
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}

async fn serve_connection(
    state: &'static AppState,
    stream: std::net::TcpStream,
    peer: IpAddr,
    thread: &'static HttpThread,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    // A router is always ready, so it is called directly. `TowerToHyperService` would clone it for each request.
    let service = RefCell::new(thread.csrf.layer(thread.router.clone()));
    let service = service_fn(move |request| service.borrow_mut().call(request));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(TcpStream::from_std(stream)?), service));
    // A child token, so that connections do not contend for one lock each time they wake.
    let shutdown = state.runtimes.shutdown.child_token();
    if shutdown.run_until_cancelled(PEER_ADDRESS.scope(peer, connection.as_mut())).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = PEER_ADDRESS.scope(peer, connection).await;
    }
    Ok(())
}
