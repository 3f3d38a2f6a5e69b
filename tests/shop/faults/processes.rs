//! The three server processes, each with its own MySQL proxy, behind a simulated load balancer.

use std::{fs, process::Command, sync::Arc};

use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::{
    environment::Environment,
    mysql_proxy::{MySqlProxy, SqlRewrite},
};
use crate::support::{
    Client,
    test_app::{ServerProcess, build_command, replace_port},
    wait_for, wait_until,
};

pub const PROCESS_COUNT: usize = 3;

/// The base URLs that receive requests.
pub type Balancer = Arc<Mutex<Vec<String>>>;

pub struct Process {
    pub proxy: MySqlProxy,
    pub clock_skew_minutes: i64,
    server: Option<ServerProcess>,
    settings: [(&'static str, String); 3],
    balancer: Balancer,
    log: NamedTempFile,
}

impl Process {
    pub async fn new(
        environment: &Environment,
        redis_url: String,
        balancer: Balancer,
        rewrite: Option<SqlRewrite>,
    ) -> Self {
        let proxy = MySqlProxy::start(environment.mysql_port(), rewrite).await;
        let settings = [
            ("DATABASE_URL", replace_port(&environment.database_url, proxy.port)),
            ("REDIS_URL", redis_url),
            ("DOORBUSTER_LISTEN", "127.0.0.1:0".to_owned()),
        ];
        let mut process =
            Self { proxy, clock_skew_minutes: 0, server: None, settings, balancer, log: NamedTempFile::new().unwrap() };
        process.start().await;
        process
    }

    pub async fn start(&mut self) {
        let mut command = build_command();
        let log = fs::File::options().append(true).open(self.log.path()).unwrap();
        command.arg("serve").envs(self.settings.clone()).stderr(log);
        if self.clock_skew_minutes != 0 {
            command.env("LD_PRELOAD", find_libfaketime()).env("FAKETIME", format!("{:+}m", self.clock_skew_minutes));
            command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        }
        self.server = Some(ServerProcess::start(command, "Listening on"));
        wait_until("the home page", async || self.client().get("/").await.status == 200).await;
        self.join_balancer();
    }

    pub fn client(&self) -> &Client {
        &self.server.as_ref().unwrap().anonymous
    }

    pub fn id(&self) -> u32 {
        self.server.as_ref().unwrap().process.id()
    }

    pub fn join_balancer(&self) {
        self.balancer.lock().push(self.client().base.clone());
    }

    pub fn leave_balancer(&self) {
        self.balancer.lock().retain(|base| *base != self.client().base);
    }

    /// Sends SIGKILL.
    pub fn kill(&mut self) {
        self.leave_balancer();
        self.server = None;
    }

    pub async fn stop(&mut self) {
        self.leave_balancer();
        let mut server = self.server.take().unwrap();
        server.send_signal("TERM");
        let status = wait_for("a graceful shutdown", async || server.process.try_wait().unwrap()).await;
        assert!(status.success(), "{status}");
    }

    /// Returns the log lines that report an error or a panic.
    pub fn read_logged_errors(&self) -> Vec<String> {
        let log = fs::read_to_string(self.log.path()).unwrap();
        // sqlx also logs an injected disconnect as an error, so only the application's own errors count.
        let is_unexpected = |line: &&str| line.contains("ERROR doorbuster") || line.contains("panicked");
        log.lines().filter(is_unexpected).map(str::to_owned).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", fs::read_to_string(self.log.path()).unwrap_or_default());
        }
    }
}

/// Returns the library path. The `faketime` wrapper process would intercept the signals sent to the server.
fn find_libfaketime() -> String {
    let output = Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output();
    String::from_utf8(output.expect("faketime should be installed").stdout).unwrap().trim().to_owned()
}
