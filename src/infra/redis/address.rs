//! `REDIS_URL`: one server, a master under Sentinel, or a Cluster.

use anyhow::{Context, Result, bail};
use redis::{ConnectionInfo, IntoConnectionInfo, io::tcp::TcpSettings};

pub enum RedisAddress {
    Server(ConnectionInfo),
    Cluster(Vec<ConnectionInfo>),
    Sentinel {
        sentinels: Vec<ConnectionInfo>,
        name: String,
        /// Has the master's user and password.
        master: ConnectionInfo,
    },
}

impl RedisAddress {
    /// `redis[s][+cluster|+sentinel]://[USER]:PASSWORD@HOST:PORT[,HOST:PORT…]`, and for Sentinel `/NAME[?sentinel_password=…]`.
    pub fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").context("it has no scheme")?;
        let Some((scheme, kind)) = scheme.split_once('+').filter(|(_, kind)| *kind != "unix") else {
            return Ok(Self::Server(parse_node(url)?));
        };
        let (authority, tail) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let parse_nodes = |login: &str| {
            hosts.split(',').map(|host| parse_node(&format!("{scheme}://{login}@{host}"))).collect::<Result<Vec<_>>>()
        };
        let (name, sentinel_password) = tail.split_once("?sentinel_password=").unwrap_or((tail, ""));
        match kind {
            "cluster" => Ok(Self::Cluster(parse_nodes(login)?)),
            "sentinel" if name.is_empty() => bail!("it does not end with the master's name"),
            "sentinel" => Ok(Self::Sentinel {
                sentinels: parse_nodes(&format!(":{sentinel_password}"))?,
                name: name.to_owned(),
                master: parse_nodes(login)?.remove(0),
            }),
            _ => bail!("its scheme is not known"),
        }
    }
}

fn parse_node(url: &str) -> Result<ConnectionInfo> {
    Ok(url.into_connection_info()?.set_tcp_settings(build_tcp_settings()))
}

pub fn build_tcp_settings() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}
