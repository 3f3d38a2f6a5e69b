//! The command line: the demo, the audit and start-up.

use std::collections::BTreeSet;

use crate::support::{
    test_app::{SHARED_SERVERS, ServerProcess, build_command, create_schema},
    *,
};

#[tokio::test]
async fn the_demo_shows_each_state_keeps_its_data_and_stops_its_servers() {
    let directory = tempfile::tempdir().unwrap();
    let start = || {
        let mut command = build_command();
        command.args(["demo", "--listen", "127.0.0.1:0", "--data-dir"]).arg(directory.path().join("a directory"));
        ServerProcess::start(command, "Shop:")
    };
    let mut passwords = BTreeSet::new();
    for _run in 0..2 {
        let mut demo = start();
        let (email, password) = (demo.read_printed_value("Email:"), demo.read_printed_value("Password:"));
        let admin = demo
            .anonymous
            .follow_redirect(
                demo.anonymous.submit_form("/admin/sign-in", &[("email", &email), ("password", &password)]).await,
            )
            .await;
        let mut states = admin.select_attributes("tbody .badge", "data-state");
        states.sort();
        assert_eq!(states, ["all_held", "draft", "ended", "open", "paused", "sold_out", "upcoming", "upcoming"]);
        passwords.insert(password);

        demo.anonymous.submit_form("/sign-in", &[("email", "ann@example.com")]).await.assert_status(200);
        wait_until("the code is in the mailbox", async || {
            demo.anonymous.get("/demo/mailbox").await.text.contains("ann@example.com")
        })
        .await;

        let settings = std::fs::read_to_string(directory.path().join("a directory/demo.env")).unwrap();
        demo.send_signal("INT");
        assert!(demo.process.wait().unwrap().success());
        for line in settings.lines().filter(|line| line.contains("_URL=")) {
            let port = url::Url::parse(line.split('\'').nth(1).unwrap()).unwrap().port().unwrap();
            assert!(std::net::TcpStream::connect(("127.0.0.1", port)).is_err(), "{line}");
        }
    }
    assert_eq!(passwords.len(), 1);
}

#[tokio::test]
async fn audit_reports_each_violated_invariant() {
    let app = TestApp::new().await;
    let (sale, shoppers) = (app.create_sale(5, json!({})).await, app.create_shoppers(3).await);
    sale.reserve_concurrently(&shoppers, &[&app.anonymous]).await;
    app.run_sql("CREATE TABLE true_orders AS SELECT * FROM orders").await;
    let corruptions = [
        ("Never oversold", "UPDATE orders SET state = 'paid' WHERE number = 1"),
        ("Never lost", "DELETE FROM orders WHERE number = 2"),
        ("Never stranded", "UPDATE orders SET expires_at = 0"),
        ("One limit per person", "UPDATE orders SET person = 1"),
        ("A retry is the same order", "UPDATE orders SET shopper_id = 1, retry_key = 1"),
        ("One clock", "UPDATE orders SET created_at = 0"),
    ];
    for (promise, corruption) in corruptions {
        app.assert_audit_passes().await;
        app.run_sql(corruption).await;
        let output = app.run_command(&["audit"]).await;
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8(output.stdout).unwrap().contains(&format!("{promise}: ")), "{promise}");
        app.run_sql("DELETE FROM orders; INSERT INTO orders SELECT * FROM true_orders").await;
    }
}

#[tokio::test]
async fn start_up_errors_name_the_setting_and_hide_the_password() {
    let (database, redis) = (create_schema().await, SHARED_SERVERS.redis.url());
    let wrong_password = format!("mysql://shop:hunter2@127.0.0.1:{}/shop", SHARED_SERVERS.mysql.daemon.port);
    let cases = [
        ("DATABASE_URL", wrong_password.as_str()),
        ("DATABASE_URL", "hunter2"),
        ("REDIS_URL", "hunter2"),
        ("DOORBUSTER_SMTP_URL", "hunter2"),
        ("DOORBUSTER_SECRET", "hunter2"),
    ];
    for (setting, value) in cases {
        let settings = [
            ("DATABASE_URL", database.as_str()),
            ("REDIS_URL", &redis),
            ("DOORBUSTER_LISTEN", "127.0.0.1:0"),
            (setting, value),
        ];
        let output = build_command().arg("serve").envs(settings).output().unwrap();
        let stderr_text = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && stderr_text.contains(setting) && !stderr_text.contains("hunter2"),
            "{stderr_text}"
        );
    }
}
