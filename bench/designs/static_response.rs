//! The upper bound on throughput: hyper with one thread per core and no router, returning one static response.

use anyhow::Result;
use axum::{
    body::{Body, Bytes, to_bytes},
    http::{HeaderMap, HeaderName, Request, StatusCode, header::DATE},
    response::IntoResponse,
};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde::{Deserialize, Serialize};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::{Builder, Handle},
};

pub(super) const SOLD_OUT_BODY: &str = r#"{"code":"sold_out"}"#;

#[derive(Serialize, Deserialize)]
pub struct StaticResponse {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl StaticResponse {
    pub(super) fn sold_out() -> Self {
        let headers = vec![("content-type".to_owned(), "application/json".to_owned())];
        Self { status: 409, headers, body: SOLD_OUT_BODY.into() }
    }

    /// Copies the status, headers and body of `original`.
    pub async fn copy_from(original: reqwest::Response) -> Result<Self> {
        let headers = original.headers().iter().filter(|(name, _)| *name != DATE);
        let headers = headers.map(|(name, value)| Ok((name.to_string(), value.to_str()?.to_owned())));
        let (status, headers) = (original.status().as_u16(), headers.collect::<Result<_>>()?);
        Ok(Self { status, headers, body: original.bytes().await?.into() })
    }
}

pub(super) async fn serve(listener: TcpListener, response: StaticResponse) -> Result<()> {
    // Static bytes are shared between threads without reference counting.
    let mut headers = HeaderMap::new();
    for (name, value) in response.headers {
        headers.append(HeaderName::try_from(name)?, axum::http::HeaderValue::from_static(value.leak()));
    }
    let response = (StatusCode::from_u16(response.status)?, headers, Bytes::from_static(response.body.leak()));
    let response = &*Box::leak(Box::new(response));
    let runtimes =
        (0..std::thread::available_parallelism()?.get()).map(|_| spawn_runtime()).collect::<Result<Vec<_>>>()?;
    for runtime in runtimes.iter().cycle() {
        let stream = listener.accept().await?.0.into_std()?;
        stream.set_nodelay(true)?;
        let handle_request = move |request: Request<Incoming>| async move {
            to_bytes(Body::new(request.into_body()), usize::MAX).await.map(|_| response.clone().into_response())
        };
        runtime.spawn(async move {
            let stream = TokioIo::new(TcpStream::from_std(stream)?);
            anyhow::Ok(http1::Builder::new().serve_connection(stream, service_fn(handle_request)).await?)
        });
    }
    Ok(())
}

fn spawn_runtime() -> Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(handle)
}
