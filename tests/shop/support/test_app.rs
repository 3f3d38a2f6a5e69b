//! The application under test: a private schema on the shared MySQL and Redis, and its server processes.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Output, Stdio},
    sync::LazyLock,
};

use doorbuster::local_servers::{MySql, Redis};
use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, MySqlConnection};

use super::{Client, TestResponse, format_time_in, get_string, smtp::Smtp, wait_until};

pub const OWNER: &str = "owner@example.com";
pub const PASSWORD: &str = "correct horse battery";

pub struct SharedServers {
    pub mysql: MySql,
    pub redis: Redis,
    _in_use: File,
}

/// The servers stop when the test executable exits. The next run deletes their files.
pub static SHARED_SERVERS: LazyLock<SharedServers> = LazyLock::new(|| {
    let runs = Path::new(env!("CARGO_TARGET_TMPDIR")).join("servers");
    for run in fs::read_dir(&runs).into_iter().flatten().flatten() {
        if File::open(run.path().join("in-use")).is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(run.path());
        }
    }
    let directory: PathBuf = runs.join(rand::random::<u32>().to_string());
    fs::create_dir_all(&directory).unwrap();
    let in_use = File::create(directory.join("locking")).unwrap();
    in_use.lock().unwrap();
    fs::rename(directory.join("locking"), directory.join("in-use")).unwrap();
    SharedServers {
        mysql: MySql::start(&directory.join("mysql")).unwrap(),
        redis: Redis::start(&directory.join("redis")).unwrap(),
        _in_use: in_use,
    }
});

/// Returns `DOORBUSTER_BIN` if it is set, otherwise the binary that Cargo has built.
pub fn get_binary_path() -> PathBuf {
    std::env::var_os("DOORBUSTER_BIN").map_or_else(|| env!("CARGO_BIN_EXE_doorbuster").into(), PathBuf::from)
}

pub fn build_command() -> Command {
    let mut command = Command::new(get_binary_path());
    command.env_clear().envs(
        std::env::vars()
            .filter(|(name, _)| ["PATH", "DOORBUSTER_MYSQLD", "DOORBUSTER_REDIS_SERVER"].contains(&name.as_str())),
    );
    command
}

/// A server process. Dropping it sends SIGKILL.
pub struct ServerProcess {
    pub process: Child,
    pub anonymous: Client,
    output: BufReader<ChildStdout>,
}

impl ServerProcess {
    /// Returns when the process prints a line that starts with `ready_prefix` and ends with its URL.
    pub fn start(mut command: Command, ready_prefix: &str) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut server = Self { process, anonymous: Client::new(""), output };
        server.anonymous.base = server.read_printed_value(ready_prefix);
        server
    }

    /// Returns the last word of the next stdout line that begins with `start`.
    pub fn read_printed_value(&mut self, start: &str) -> String {
        let line = (&mut self.output).lines().map_while(Result::ok).find(|line| line.starts_with(start));
        line.unwrap_or_else(|| panic!("the process ended without printing {start:?}"))
            .rsplit(' ')
            .next()
            .unwrap()
            .to_owned()
    }

    pub fn send_signal(&self, name: &str) {
        send_signal(self.process.id(), name);
    }
}

pub fn send_signal(process: u32, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -s {name} {process}")]).status().unwrap().success());
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub struct TestApp {
    pub database_url: String,
    pub smtp: Smtp,
    pub server: ServerProcess,
    /// Calls the first process with an API key.
    pub merchant: Client,
    pub anonymous: Client,
    settings: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct Sale {
    pub id: String,
    pub variants: Vec<String>,
    pub api: String,
    pub page: String,
}

/// Runs `sql` on the database at `database_url`, and returns the first column as text.
pub async fn run_sql(database_url: &str, sql: &str) -> Vec<String> {
    let mut connection = MySqlConnection::connect(database_url).await.unwrap();
    let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap();
    rows.iter().map(|row| sqlx::Row::get_unchecked(row, 0)).collect()
}

pub async fn create_schema() -> String {
    let schema = format!("test_{}", rand::random::<u64>());
    run_sql(&SHARED_SERVERS.mysql.url("doorbuster"), &format!("CREATE DATABASE {schema}")).await;
    SHARED_SERVERS.mysql.url(&schema)
}

pub fn replace_port(url: &str, port: u16) -> String {
    let mut url = url::Url::parse(url).unwrap();
    url.set_port(Some(port)).unwrap();
    url.into()
}

impl TestApp {
    pub async fn new() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(settings: &[(&str, &str)]) -> Self {
        Self::with_database(create_schema().await, settings).await
    }

    pub async fn with_database(database_url: String, settings: &[(&str, &str)]) -> Self {
        let smtp = Smtp::start();
        let (redis_url, smtp_url) = (SHARED_SERVERS.redis.url(), format!("smtp://127.0.0.1:{}", smtp.port));
        let defaults = [
            ("DATABASE_URL", database_url.as_str()),
            ("REDIS_URL", &redis_url),
            ("DOORBUSTER_SMTP_URL", &smtp_url),
            ("DOORBUSTER_LISTEN", "127.0.0.1:0"),
        ];
        let settings: Vec<_> =
            defaults.iter().chain(settings).map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let server = spawn_server(&settings, &[]).await;
        let mut app = Self {
            merchant: server.anonymous.clone(),
            anonymous: server.anonymous.clone(),
            server,
            database_url,
            smtp,
            settings,
        };
        let key = String::from_utf8(app.run_command(&["api-key", "create", "tests"]).await.stdout).unwrap();
        app.merchant = Client::new(&app.anonymous.base).with_token(key.strip_suffix('\n').unwrap());
        app
    }

    /// Starts another server process on the same database. An empty value in `settings` unsets the variable.
    pub async fn start_server(&self, settings: &[(&str, &str)]) -> ServerProcess {
        spawn_server(&self.settings, settings).await
    }

    pub fn kill_server(&mut self) {
        self.server.process.kill().unwrap();
        self.server.process.wait().unwrap();
    }

    pub async fn restart_server(&mut self, settings: &[(&str, &str)]) {
        self.kill_server();
        self.server = self.start_server(settings).await;
        self.anonymous = self.server.anonymous.clone();
        self.merchant = self.merchant.with_server(&self.anonymous);
    }

    pub async fn run_command(&self, arguments: &[&str]) -> Output {
        let mut command = build_command();
        command.args(arguments).envs(self.settings.clone());
        tokio::process::Command::from(command).output().await.unwrap()
    }

    pub async fn assert_audit_passes(&self) {
        let output = self.run_command(&["audit"]).await;
        assert!(
            output.status.success(),
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
    }

    /// Runs `sql` directly on MySQL, and returns the first column as text.
    pub async fn run_sql(&self, sql: &str) -> Vec<String> {
        run_sql(&self.database_url, sql).await
    }

    /// Returns the current statement of every other connection to this schema.
    pub async fn list_running_statements(&self) -> Vec<String> {
        let mut connection = MySqlConnection::connect(&self.database_url).await.unwrap();
        let (own_id, schema): (u64, String) = sqlx::query_as("SELECT CAST(CONNECTION_ID() AS UNSIGNED), DATABASE()")
            .fetch_one(&mut connection)
            .await
            .unwrap();
        // `information_schema.processlist` fails while any test runs a statement that contains binary data.
        let threads = sqlx::raw_sql("SHOW FULL PROCESSLIST").fetch_all(&mut connection).await.unwrap();
        let text = |thread: &sqlx::mysql::MySqlRow, column: usize| {
            String::from_utf8_lossy(sqlx::Row::get_unchecked::<Option<&[u8]>, _>(thread, column).unwrap_or_default())
                .into_owned()
        };
        let schema_threads =
            threads.iter().filter(|thread| text(thread, 0) != own_id.to_string() && text(thread, 3) == schema);
        schema_threads.map(|thread| text(thread, 7)).collect()
    }

    /// Runs `sql` in a transaction, whose row locks last until the returned connection is closed.
    pub async fn hold_locks(&self, sql: &str) -> MySqlConnection {
        let mut connection = MySqlConnection::connect(&self.database_url).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {sql}"))).execute(&mut connection).await.unwrap();
        connection
    }

    pub async fn query_i64(&self, sql: &str) -> i64 {
        self.run_sql(sql).await[0].parse().unwrap()
    }

    /// Creates an open sale with one variant. `overrides` replaces top-level fields of the request.
    pub async fn create_sale(&self, stock: i64, overrides: Value) -> Sale {
        let response = self.merchant.post("/api/v1/sales", build_sale_body(stock, overrides)).await.assert_status(201);
        Sale::from_json(&response.json)
    }

    /// Returns the available, held and sold quantities, summed over all variants.
    pub async fn get_stock(&self, sale: &Sale) -> [i64; 3] {
        let sale = self.merchant.get(&sale.api).await.assert_status(200).json;
        ["available", "held", "sold"].map(|field| {
            sale["variants"].as_array().unwrap().iter().map(|variant| variant[field].as_i64().unwrap()).sum()
        })
    }

    pub async fn wait_until_stock(&self, sale: &Sale, expected: [i64; 3]) {
        wait_until(&format!("stock of {expected:?}"), async || self.get_stock(sale).await == expected).await;
    }

    pub async fn list_orders(&self, sale: &Sale) -> Vec<Value> {
        let (mut orders, mut after) = (Vec::new(), String::new());
        loop {
            let page = self
                .merchant
                .get(&format!("/api/v1/orders?sale_id={}&limit=300&after={after}", sale.id))
                .await
                .assert_status(200)
                .json;
            orders.extend(page["orders"].as_array().unwrap().clone());
            match page["next"].as_str() {
                Some(next) => after = next.to_owned(),
                None => return orders,
            }
        }
    }

    pub async fn create_shoppers_with_emails(&self, emails: &[String]) -> Vec<Client> {
        let mut shoppers = Vec::new();
        for emails in emails.chunks(1000) {
            let response =
                self.merchant.post("/api/v1/shopper-tokens", json!({ "emails": emails })).await.assert_status(200);
            shoppers.extend(
                response.json["tokens"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|token| self.merchant.with_token(token.as_str().unwrap())),
            );
        }
        shoppers
    }

    pub async fn create_shoppers(&self, size: usize) -> Vec<Client> {
        let shoppers = rand::random::<u32>();
        self.create_shoppers_with_emails(
            &(0..size).map(|number| format!("shopper{number}.{shoppers}@example.com")).collect::<Vec<_>>(),
        )
        .await
    }

    /// Returns a client with the shopper's token and its own cookie store.
    pub async fn create_shopper(&self, email: &str) -> Client {
        Client::new(&self.anonymous.base)
            .with_token(self.create_shoppers_with_emails(&[email.to_owned()]).await[0].bearer.as_ref().unwrap())
    }

    pub async fn create_owner(&self) -> Client {
        assert!(self.run_command(&["owner", "create", OWNER, "--password", PASSWORD]).await.status.success());
        let browser = Client::new(&self.anonymous.base);
        assert_eq!(
            browser
                .submit_form("/admin/sign-in", &[("email", OWNER), ("password", PASSWORD)])
                .await
                .get_redirect_location(),
            "/admin"
        );
        browser
    }
}

async fn spawn_server(settings: &[(String, String)], overrides: &[(&str, &str)]) -> ServerProcess {
    let mut command = build_command();
    command.arg("serve").envs(settings.iter().cloned()).envs(overrides.iter().copied());
    for (name, _) in overrides.iter().filter(|(_, value)| value.is_empty()) {
        command.env_remove(name);
    }
    tokio::task::spawn_blocking(|| ServerProcess::start(command, "Listening on")).await.unwrap()
}

pub fn build_sale_body(stock: i64, overrides: Value) -> Value {
    let mut body = json!({
        "name": "Trail Runner", "currency": "EUR", "mode": "rush", "published": true,
        "start_time": format_time_in(-60), "end_time": format_time_in(3600), "limit_per_shopper": 1, "hold_seconds": 600,
        "variants": [{ "name": "42", "price": 8900, "stock": stock }],
    });
    body.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    body
}

impl Sale {
    pub fn from_json(json: &Value) -> Self {
        let id = get_string(&json["id"]);
        let variants = json["variants"].as_array().unwrap().iter().map(|variant| get_string(&variant["id"])).collect();
        Self { api: format!("/api/v1/sales/{id}"), page: format!("/sales/{id}"), id, variants }
    }

    pub fn build_reservation(&self, shopper: &Client, variant: usize, quantity: i64) -> RequestBuilder {
        let request_body = json!({ "variant_id": self.variants[variant], "quantity": quantity });
        shopper.request(Method::POST, &format!("{}/reservations", self.api)).json(&request_body)
    }

    pub async fn reserve(&self, shopper: &Client, quantity: i64) -> TestResponse {
        TestResponse::send(self.build_reservation(shopper, 0, quantity)).await
    }

    pub fn build_keyed_reservation(&self, shopper: &Client, key: &str) -> RequestBuilder {
        self.build_reservation(shopper, 0, 1).header("Idempotency-Key", key)
    }

    pub async fn reserve_with_key(&self, shopper: &Client, key: &str) -> TestResponse {
        TestResponse::send(self.build_keyed_reservation(shopper, key)).await
    }

    /// Sends one reservation per shopper concurrently, round-robin over `processes`.
    pub async fn reserve_concurrently(&self, shoppers: &[Client], processes: &[&Client]) -> Vec<TestResponse> {
        rlimit::increase_nofile_limit(u64::MAX).unwrap();
        join_all(shoppers.iter().zip(processes.iter().cycle()).map(|(shopper, process)| {
            TestResponse::send(self.build_keyed_reservation(&shopper.with_server(process), "rush"))
        }))
        .await
    }

    pub fn get_waitlist_path(&self) -> String {
        format!("{}/line", self.api)
    }

    /// Joins the waitlist of the first variant, or enters the draw.
    pub async fn join_waitlist(&self, shopper: &Client, quantity: i64) -> TestResponse {
        shopper.post(&self.get_waitlist_path(), json!({ "variant_id": self.variants[0], "quantity": quantity })).await
    }

    /// Returns the shopper's ticket, position and order id. The request also claims an order that was offered to them.
    pub async fn get_position(&self, shopper: &Client) -> Value {
        shopper.get(&self.get_waitlist_path()).await.assert_status(200).json
    }

    pub async fn leave_waitlist(&self, shopper: &Client) {
        TestResponse::send(shopper.request(Method::DELETE, &self.get_waitlist_path())).await.assert_status(200);
    }

    pub async fn add_stock(&self, merchant: &Client, delta: i64) -> TestResponse {
        merchant.post(&format!("{}/variants/{}/stock", self.api, self.variants[0]), json!({ "delta": delta })).await
    }
}
