//! Redis as one server, under Sentinel or as a Cluster, with passwords, and with or without TLS.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use doorbuster::local_servers::{Daemon, Redis, free_port};
use redis::{FromRedisValue, RedisResult, TlsCertificates};
use tempfile::TempDir;

use super::{Sale, TestApp, test_app::send_signal, wait_for, wait_until};

/// Contains characters that must be percent-encoded in a URL.
const PASSWORD: &str = "data@pass/word";
const SENTINEL_PASSWORD: &str = "watch@pass/word";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Single,
    /// A master, its replica and three Sentinels.
    Sentinel,
    /// Three shards.
    Cluster,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Plain,
    /// Every port accepts TLS only.
    Tls,
}

pub struct Node {
    port: u16,
    directory: PathBuf,
    arguments: Vec<String>,
    client: redis::Client,
    daemon: Option<Daemon>,
}

impl Node {
    pub fn try_call<T: FromRedisValue>(&self, command: &str) -> RedisResult<T> {
        let timeout = Duration::from_secs(30);
        let mut connection = self.client.get_connection_with_timeout(timeout)?;
        connection.set_read_timeout(Some(timeout))?;
        redis::Cmd::new().arg(command.split(' ').collect::<Vec<_>>()).query(&mut connection)
    }

    #[track_caller]
    pub fn call<T: FromRedisValue>(&self, command: &str) -> T {
        self.try_call(command).unwrap()
    }

    fn response_contains(&self, command: &str, text: &str) -> bool {
        self.daemon.is_some() && self.try_call::<String>(command).is_ok_and(|response| response.contains(text))
    }

    /// Returns the key of the sale's stock counters, if this node has it.
    pub fn find_counters_key(&self, sale: &Sale) -> Option<String> {
        self.call::<Vec<String>>(&format!("KEYS doorbuster:{{*:{}}}:stock", sale.id)).pop()
    }

    /// Returns whether this node's counters for `sale` equal the available quantities in MySQL.
    pub async fn has_current_counters(&self, app: &TestApp, sale: &Sale) -> bool {
        let Some(key) = self.find_counters_key(sale) else { return false };
        let sql = format!("SELECT CONCAT(id, ' ', available) FROM variants WHERE sale_id = {}", sale.id);
        let rows = app.run_sql(&sql).await;
        let pairs = rows.iter().filter_map(|row| row.split_once(' '));
        let expected: BTreeMap<String, String> = pairs.map(|(id, available)| (id.into(), available.into())).collect();
        self.try_call(&format!("HGETALL {key}")).is_ok_and(|counters: BTreeMap<_, _>| counters == expected)
    }

    pub async fn start(&mut self) {
        self.daemon =
            Some(Daemon::start(&Redis::program().unwrap(), &self.arguments, &self.directory, self.port).unwrap());
        wait_until("Redis responds to PING", async || self.response_contains("PING", "PONG")).await;
    }

    /// Sends SIGKILL.
    pub fn kill(&mut self) {
        send_signal(fs::read_to_string(self.directory.join("server.pid")).unwrap().trim().parse().unwrap(), "KILL");
        self.daemon = None;
    }
}

pub struct RedisDeployment {
    /// The data nodes.
    pub nodes: Vec<Node>,
    pub sentinels: Vec<Node>,
    topology: Topology,
    transport: Transport,
    directory: TempDir,
}

impl RedisDeployment {
    pub async fn start(topology: Topology, transport: Transport) -> Self {
        let mut deployment =
            Self { nodes: Vec::new(), sentinels: Vec::new(), topology, transport, directory: TempDir::new().unwrap() };
        let certified_key = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        fs::write(deployment.get_certificate_path(), certified_key.cert.pem()).unwrap();
        fs::write(deployment.directory.path().join("key.pem"), certified_key.signing_key.serialize_pem()).unwrap();
        match topology {
            Topology::Single => deployment.add_node("").await,
            Topology::Sentinel => deployment.form_sentinel().await,
            Topology::Cluster => deployment.form_cluster().await,
        }
        deployment
    }

    pub fn get_certificate_path(&self) -> PathBuf {
        self.directory.path().join("certificate.pem")
    }

    /// Returns the value for `REDIS_URL`.
    pub fn url(&self) -> String {
        let hosts =
            |nodes: &[Node]| nodes.iter().map(|node| format!("127.0.0.1:{}", node.port)).collect::<Vec<_>>().join(",");
        let (scheme, password) = (self.get_scheme(), url_encode(PASSWORD));
        match self.topology {
            Topology::Single => format!("{scheme}://:{password}@{}", hosts(&self.nodes)),
            // The third shard must be discovered.
            Topology::Cluster => format!("{scheme}+cluster://:{password}@{}", hosts(&self.nodes[..2])),
            Topology::Sentinel => format!(
                "{scheme}+sentinel://:{password}@{}/primary?sentinel_password={}",
                hosts(&self.sentinels),
                url_encode(SENTINEL_PASSWORD)
            ),
        }
    }

    pub async fn find_masters(&self) -> Vec<&Node> {
        wait_for("a master", async || {
            let masters: Vec<_> =
                self.nodes.iter().filter(|node| node.response_contains("INFO replication", "role:master")).collect();
            (!masters.is_empty()).then_some(masters)
        })
        .await
    }

    /// Kills the master, and returns when the Sentinels have promoted its replica.
    pub async fn fail_over(&mut self) {
        let replica = wait_for("a replica that every Sentinel watches", async || {
            let is_ready =
                self.sentinels.iter().all(|node| node.response_contains("INFO sentinel", "slaves=1,sentinels=3"));
            self.nodes
                .iter()
                .position(|node| is_ready && node.response_contains("INFO replication", "master_link_status:up"))
        })
        .await;
        self.nodes[1 - replica].kill();
        let promoted = format!("address=127.0.0.1:{},", self.nodes[replica].port);
        wait_until("a failover", async || {
            self.sentinels.iter().all(|node| node.response_contains("INFO sentinel", &promoted))
        })
        .await;
    }

    /// Migrates every non-empty slot to the shard with the fewest keys, key by key, and returns that shard.
    pub async fn reshard(&self) -> &Node {
        let target = self.nodes.iter().min_by_key(|node| node.call::<i64>("DBSIZE")).unwrap();
        let target_id: String = target.call("CLUSTER MYID");
        for source in self.nodes.iter().filter(|node| node.port != target.port) {
            let source_id: String = source.call("CLUSTER MYID");
            while let Some(key) = source.call::<Option<String>>("RANDOMKEY") {
                let slot: u16 = source.call(&format!("CLUSTER KEYSLOT {key}"));
                target.call::<()>(&format!("CLUSTER SETSLOT {slot} IMPORTING {source_id}"));
                source.call::<()>(&format!("CLUSTER SETSLOT {slot} MIGRATING {target_id}"));
                while let Some(key) = source.call::<Vec<String>>(&format!("CLUSTER GETKEYSINSLOT {slot} 1")).pop() {
                    // The delay exposes clients to a partially migrated slot.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    source.call::<()>(&format!(
                        "MIGRATE 127.0.0.1 {} {key} 0 30000 REPLACE AUTH {PASSWORD}",
                        target.port
                    ));
                }
                for node in [target, source] {
                    node.call::<()>(&format!("CLUSTER SETSLOT {slot} NODE {target_id}"));
                }
            }
        }
        target
    }

    async fn form_sentinel(&mut self) {
        self.add_node("repl-diskless-sync-delay 0").await;
        let master = self.nodes[0].port;
        self.add_node(&format!("repl-diskless-sync-delay 0\nreplicaof 127.0.0.1 {master}")).await;
        wait_until("a replica", async || self.nodes[0].response_contains("INFO replication", "state=online")).await;
        let monitor_config = format!(
            "sentinel monitor primary 127.0.0.1 {master} 2\nsentinel auth-pass primary {PASSWORD}\n\
             sentinel down-after-milliseconds primary 1000\nsentinel failover-timeout primary 3000"
        );
        for _ in 0..3 {
            let sentinel = self.start_node(SENTINEL_PASSWORD, &monitor_config, &["--sentinel"]).await;
            self.sentinels.push(sentinel);
        }
    }

    async fn form_cluster(&mut self) {
        let mut meet_commands: Vec<String> = Vec::new();
        for (shard, slots) in ["0 5460", "5461 10922", "10923 16383"].into_iter().enumerate() {
            let bus_port = free_port().unwrap();
            self.add_node(&format!("cluster-enabled yes\ncluster-port {bus_port}")).await;
            let node = &self.nodes[shard];
            node.call::<()>(&format!("CLUSTER SET-CONFIG-EPOCH {}", shard + 1));
            node.call::<()>(&format!("CLUSTER ADDSLOTSRANGE {slots}"));
            meet_commands.iter().for_each(|meet_command| node.call(meet_command));
            meet_commands.push(format!("CLUSTER MEET 127.0.0.1 {} {bus_port}", node.port));
        }
        wait_until("a cluster", async || {
            self.nodes.iter().all(|node| node.response_contains("CLUSTER INFO", "cluster_state:ok"))
        })
        .await;
    }

    async fn add_node(&mut self, configuration: &str) {
        let node = self.start_node(PASSWORD, &format!("save \"\"\nmasterauth {PASSWORD}\n{configuration}"), &[]).await;
        self.nodes.push(node);
    }

    async fn start_node(&self, password: &str, configuration: &str, flags: &[&str]) -> Node {
        let port = free_port().unwrap();
        let directory = self.directory.path().join(port.to_string());
        let url = format!("{}://:{}@127.0.0.1:{port}", self.get_scheme(), url_encode(password));
        let (listen_config, client) = match self.transport {
            Transport::Plain => (format!("port {port}"), redis::Client::open(url)),
            Transport::Tls => {
                let certificates =
                    TlsCertificates { client_tls: None, root_cert: fs::read(self.get_certificate_path()).ok() };
                (build_tls_config(port, self.directory.path()), redis::Client::build_with_tls(url, certificates))
            }
        };
        fs::create_dir(&directory).unwrap();
        let common = format!("bind 127.0.0.1\npidfile server.pid\nrequirepass {password}");
        fs::write(directory.join("redis.conf"), format!("{common}\n{listen_config}\n{configuration}\n")).unwrap();
        let arguments = ["redis.conf"].iter().chain(flags).map(|argument| argument.to_string()).collect();
        let mut node = Node { port, directory, arguments, client: client.unwrap(), daemon: None };
        node.start().await;
        node
    }

    fn get_scheme(&self) -> &str {
        if self.transport == Transport::Tls { "rediss" } else { "redis" }
    }
}

fn build_tls_config(port: u16, directory: &Path) -> String {
    let directory = directory.display();
    format!(
        "port 0\ntls-port {port}\ntls-cert-file {directory}/certificate.pem\ntls-key-file {directory}/key.pem\n\
         tls-ca-cert-file {directory}/certificate.pem\ntls-auth-clients no\ntls-replication yes\ntls-cluster yes"
    )
}

fn url_encode(password: &str) -> String {
    url::form_urlencoded::byte_serialize(password.as_bytes()).collect()
}
