//! The state that consecutive seeds share: a MySQL schema and its accounts.

use std::{fs, sync::Arc};

use doorbuster::local_servers::MySql;
use sqlx::{Connection, MySqlConnection};
use tempfile::TempDir;

use crate::support::{
    Client, get_string, json,
    test_app::{build_command, create_schema, send_signal},
    wait_for, wait_until,
};

const PERSON_COUNT: usize = 300;
const LATE_SHOPPER_COUNT: usize = 40;

pub struct Shopper {
    pub email: String,
    pub token: String,
}

pub struct Accounts {
    pub merchant_key: String,
    /// Adjacent pairs are aliases of one mailbox.
    pub shoppers: Vec<Shopper>,
    /// These buy the remaining stock at the end of a run.
    pub late_shoppers: Vec<Shopper>,
}

pub struct Environment {
    pub database_url: String,
    /// `None` on the shared server, into which no fault may be injected.
    mysql: Option<MySql>,
    accounts: Option<Arc<Accounts>>,
    directory: TempDir,
}

impl Environment {
    pub fn with_own_mysql() -> Self {
        let directory = TempDir::new().unwrap();
        let mysql = MySql::start(directory.path()).unwrap();
        Self { database_url: mysql.url("doorbuster"), mysql: Some(mysql), accounts: None, directory }
    }

    pub async fn on_shared_mysql() -> Self {
        Self { database_url: create_schema().await, mysql: None, accounts: None, directory: TempDir::new().unwrap() }
    }

    pub fn mysql_port(&self) -> u16 {
        url::Url::parse(&self.database_url).unwrap().port().unwrap()
    }

    pub fn get_mysql_pid(&self) -> u32 {
        fs::read_to_string(self.directory.path().join("server.pid")).unwrap().trim().parse().unwrap()
    }

    pub fn kill_mysql(&mut self) {
        send_signal(self.get_mysql_pid(), "KILL");
        self.mysql = None;
    }

    pub async fn restart_mysql(&mut self) {
        self.mysql = Some(MySql::start_on(self.directory.path(), self.mysql_port()).unwrap());
        self.wait_until_mysql_ready().await;
    }

    pub async fn wait_until_mysql_ready(&self) {
        wait_until("MySQL accepts connections", async || MySqlConnection::connect(&self.database_url).await.is_ok())
            .await;
    }

    /// Creates the accounts through `process` on the first call.
    pub async fn get_or_create_accounts(&mut self, process: &Client) -> Arc<Accounts> {
        if let Some(accounts) = &self.accounts {
            return accounts.clone();
        }
        let output =
            build_command().args(["api-key", "create", "faults"]).env("DATABASE_URL", &self.database_url).output();
        let merchant_key = String::from_utf8(output.unwrap().stdout).unwrap().trim().to_owned();
        let people =
            (0..PERSON_COUNT).flat_map(|person| ["", "+alias"].map(|tag| format!("person{person}{tag}@example.com")));
        let emails: Vec<String> =
            people.chain((0..LATE_SHOPPER_COUNT).map(|late| format!("late{late}@example.com"))).collect();
        let response = wait_for("tokens", async || {
            let merchant = process.with_token(&merchant_key);
            Some(merchant.post("/api/v1/shopper-tokens", json!({ "emails": emails })).await)
                .filter(|response| response.status != 503)
        });
        let tokens = response.await.assert_status(200).json["tokens"].take();
        let shopper = |(index, email): (usize, String)| Shopper { email, token: get_string(&tokens[index]) };
        let mut shoppers: Vec<Shopper> = emails.into_iter().enumerate().map(shopper).collect();
        let late_shoppers = shoppers.split_off(2 * PERSON_COUNT);
        self.accounts.insert(Arc::new(Accounts { merchant_key, shoppers, late_shoppers })).clone()
    }
}
