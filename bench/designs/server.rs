//! The child process that serves one reference design, on axum.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    net::{Ipv4Addr, SocketAddr},
};

use anyhow::{Result, bail};
use axum::{
    Router,
    body::Bytes,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
    routing::post,
    serve::ListenerExt,
};
use doorbuster::local_servers::free_port;
use serde::{Deserialize, Serialize};
use tokio::net::TcpSocket;

use super::{
    mysql_store::MySqlStore,
    redis_store::RedisStore,
    static_response::{self, SOLD_OUT_BODY, StaticResponse},
};
use crate::{environment::BenchEnvironment, options::Design, process::Process};

#[derive(Serialize, Deserialize)]
pub enum ServerConfig {
    Reference { design: Design, mysql_url: String, redis_url: String },
    Static(StaticResponse),
}

impl ServerConfig {
    pub fn start_process(&self, environment: &BenchEnvironment) -> Result<Process> {
        let (port, directory) = (free_port()?, environment.create_directory("design")?);
        fs::write(directory.join("config.json"), serde_json::to_vec(&(port, self))?)?;
        Process::start(&std::env::current_exe()?, &["--serve", "config.json"], &directory, port)
    }
}

#[tokio::main]
pub async fn serve(config_path: &std::path::Path) -> Result<()> {
    let (port, config): (u16, ServerConfig) = serde_json::from_slice(&fs::read(config_path)?)?;
    let socket = TcpSocket::new_v4()?;
    socket.bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))?;
    let listener = socket.listen(4096)?;
    let state = match config {
        ServerConfig::Static(response) => return static_response::serve(listener, response).await,
        ServerConfig::Reference { design, mysql_url, redis_url } => {
            // Group commit benefits from many connections. Optimistic designs conflict less with few.
            let pool_size = if matches!(design, Design::Cas | Design::Watch) { 8 } else { 64 };
            let (mysql, redis) = (MySqlStore::new(&mysql_url, pool_size)?, RedisStore::new(&redis_url, pool_size)?);
            &*Box::leak(Box::new(ServerState { design, mysql, redis }))
        }
    };
    let router = Router::new().route("/api/v1/sales/{id}/reservations", post(handle_reservation)).with_state(state);
    Ok(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await?)
}

struct ServerState {
    design: Design,
    mysql: MySqlStore,
    redis: RedisStore,
}

impl ServerState {
    /// Returns true if a unit was reserved.
    async fn reserve_unit(&self, sale_id: i64, shopper_id: i64) -> Result<bool> {
        let Self { design, mysql, redis } = self;
        match design {
            Design::Lock => mysql.reserve_with_mutex(sale_id, shopper_id).await,
            Design::List => redis.reserve_from_list(sale_id, shopper_id).await,
            Design::Watch => redis.reserve_with_watch(sale_id, shopper_id).await,
            Design::Cas => mysql.reserve_with_compare_and_swap(sale_id, shopper_id).await,
            Design::LuaInsert => {
                Ok(redis.reserve_with_script(sale_id, shopper_id).await?
                    && mysql.store_order(sale_id, shopper_id).await?)
            }
            Design::SkipLocked => mysql.reserve_with_skip_locked(sale_id, shopper_id).await,
            other => bail!("this server does not implement the design \"{}\"", other.get_label()),
        }
    }
}

async fn handle_reservation(
    State(state): State<&'static ServerState>,
    Path(sale_id): Path<i64>,
    headers: HeaderMap,
    _body: Bytes,
) -> impl IntoResponse {
    let mut hasher = DefaultHasher::new();
    headers.get(header::AUTHORIZATION).hash(&mut hasher);
    let (status, body) = match state.reserve_unit(sale_id, hasher.finish().cast_signed()).await {
        Ok(true) => (StatusCode::CREATED, r#"{"state":"held"}"#),
        Ok(false) => (StatusCode::CONFLICT, SOLD_OUT_BODY),
        Err(error) => {
            eprintln!("{error:#}");
            (StatusCode::SERVICE_UNAVAILABLE, r#"{"code":"busy"}"#)
        }
    };
    (status, [(header::CONTENT_TYPE, "application/json")], body)
}
