//! Probes, metrics, logs, resource limits and backups.

use std::{
    fs::{self, File},
    io::{Cursor, Write},
    process::Command,
    time::Duration,
};

use doorbuster::local_servers::free_port;
use image::{ImageFormat, RgbImage};
use reqwest::Method;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::{
    proxy::{Fault, Proxy},
    test_app::{
        PASSWORD, SHARED_SERVERS, ServerProcess, build_command, build_sale_body, create_schema, get_binary_path,
        replace_port,
    },
    *,
};

/// Starts another server process with `command`.
async fn start_server_with(app: &TestApp, mut command: Command) -> ServerProcess {
    command.args([
        "serve",
        "--listen=127.0.0.1:0",
        "--database-url",
        &app.database_url,
        "--redis-url",
        &SHARED_SERVERS.redis.url(),
    ]);
    tokio::task::spawn_blocking(|| ServerProcess::start(command, "Listening on")).await.unwrap()
}

#[tokio::test]
async fn probes_and_metrics_report_outages_and_metrics_use_a_separate_address() {
    let (mysql, redis) =
        (Proxy::start(SHARED_SERVERS.mysql.daemon.port).await, Proxy::start(SHARED_SERVERS.redis.daemon.port).await);
    let (database_url, redis_url) =
        (replace_port(&create_schema().await, mysql.port), replace_port(&SHARED_SERVERS.redis.url(), redis.port));
    let address = format!("127.0.0.1:{}", free_port().unwrap());
    let settings =
        [("DATABASE_URL", &*database_url), ("REDIS_URL", &redis_url), ("DOORBUSTER_METRICS_LISTEN", &address)];
    let (app, prometheus) = (TestApp::with(&settings).await, Client::new(&format!("http://{address}")));
    let wait_until_metric = async |line: &str| {
        wait_until(line, async || prometheus.get("/metrics").await.text.lines().any(|output_text| output_text == line))
            .await
    };
    let wait_until_readiness = async |status: u16, text: &str| {
        let probe = async || {
            let response = app.anonymous.get("/readyz").await;
            (response.status, &*response.text) == (status, text)
        };
        wait_until(text, probe).await
    };
    app.anonymous.get("/metrics").await.assert_status(404);
    prometheus.get("/admin").await.assert_status(404);
    app.create_sale(2, json!({})).await.reserve_concurrently(&app.create_shoppers(5).await, &[&app.anonymous]).await;
    wait_until_metric("doorbuster_answers_total{outcome=\"won\"} 2").await;
    wait_until_readiness(200, "ready").await;

    redis.set(Fault::Down);
    wait_until_readiness(200, "ready, without Redis").await;
    wait_until_metric("doorbuster_redis_up 0").await;
    mysql.set(Fault::Down);
    wait_until_readiness(503, "MySQL is not answering").await;
    wait_until_metric("doorbuster_mysql_up 0").await;
    app.anonymous.get("/healthz").await.assert_status(200);
    [mysql, redis].iter().for_each(|proxy| proxy.set(Fault::None));
    wait_until_readiness(200, "ready").await;
}

#[tokio::test]
async fn logs_are_json_on_request_and_no_secret_reaches_them_or_a_page() {
    const SECRET: &str = "hunter2hunter2hunter2hunter2hunter2";
    let (mut app, failing_proxy) = (TestApp::new().await, Proxy::start(SHARED_SERVERS.redis.daemon.port).await);
    failing_proxy.set(Fault::Down);
    let (log, mut command) = (tempfile::NamedTempFile::new().unwrap(), build_command());
    command.stderr(File::create(&log).unwrap()).envs([
        ("DOORBUSTER_LOG_JSON", "true".to_owned()),
        ("DOORBUSTER_LOG", "debug".to_owned()),
        ("DOORBUSTER_SECRET", SECRET.to_owned()),
        ("DOORBUSTER_SMTP_URL", format!("smtp://shop:{SECRET}@127.0.0.1:{}", failing_proxy.port)),
        ("DOORBUSTER_STRIPE_API_URL", format!("http://127.0.0.1:{}", failing_proxy.port)),
        ("DOORBUSTER_STRIPE_SECRET_KEY", format!("sk_test_{SECRET}")),
        ("DOORBUSTER_STRIPE_WEBHOOK_SECRET", format!("whsec_{SECRET}")),
        ("DOORBUSTER_WEBHOOKS_TO_PRIVATE_ADDRESSES", "true".to_owned()),
    ]);
    app.kill_server();
    app.server = start_server_with(&app, command).await;
    (app.anonymous, app.merchant) = (app.server.anonymous.clone(), app.merchant.with_server(&app.server.anonymous));

    // An email, a payment and a webhook all fail, because error messages are the likeliest to leak secrets.
    let (owner, ann) = (app.create_owner().await, app.create_shopper("ann@example.com").await);
    owner
        .submit_form("/admin/webhooks", &[("url", &format!("http://127.0.0.1:{}/hook", failing_proxy.port))])
        .await
        .assert_status(303);
    let sale = app.create_sale(5, json!({})).await;
    let order = format!("/orders/{}", sale.reserve(&ann, 1).await.assert_status(201).id());
    ann.submit_form(&format!("{order}/pay"), &[("do", "stripe")]).await.assert_status(303);
    app.anonymous.submit_form("/sign-in", &[("email", "bob@example.com")]).await.assert_status(200);
    let failing = "SELECT COUNT(DISTINCT queue) FROM outbox WHERE failures > 0";
    wait_until("all three have failed", async || app.query_i64(failing).await >= 3).await;

    let mut output_text = ann.get(&order).await.assert_status(200).text;
    for page in ["", "/attention", "/settings", "/keys", "/activity", &sale.page, &order] {
        output_text += &owner.get(&format!("/admin{page}")).await.assert_status(200).text;
    }
    app.kill_server();
    let log = fs::read_to_string(log).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(lines.iter().any(|line| line["level"] == "WARN" && line["timestamp"].is_string()), "{log}");

    let password_in = |url: &str| url::Url::parse(url).unwrap().password().unwrap().to_owned();
    let mut secrets = app.run_sql("SELECT secret FROM webhook_endpoints").await;
    secrets.extend([SECRET.to_owned(), PASSWORD.to_owned(), ann.bearer.unwrap(), app.merchant.bearer.unwrap()]);
    secrets.extend([password_in(&app.database_url), password_in(&SHARED_SERVERS.redis.url())]);
    for secret in secrets {
        assert_eq!(log.lines().chain(output_text.lines()).find(|line| line.contains(&secret)), None);
    }
}

#[tokio::test]
async fn start_up_errors_name_the_setting_and_the_fix() {
    let (database, taken) = (create_schema().await, std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let (taken, no_database) = (taken.local_addr().unwrap().to_string(), SHARED_SERVERS.mysql.url("never_made"));
    let cases = [
        ("DATABASE_URL", no_database.as_str(), "never_made"),
        ("DATABASE_URL", "shop", "mysql://"),
        ("REDIS_URL", &format!("redis+sentinel://{taken}"), "master's name"),
        ("DOORBUSTER_LISTEN", &taken, "choose another"),
        ("DOORBUSTER_METRICS_LISTEN", &taken, "choose another"),
        ("DOORBUSTER_SMTP_URL", "127.0.0.1", "smtps://"),
        ("DOORBUSTER_SECRET", "short", "32 characters"),
        ("DOORBUSTER_PUBLIC_URL", "shop.example.com", "https://"),
        ("DOORBUSTER_TRUSTED_PROXIES", "nginx", "10.0.0.0/8"),
    ];
    for (setting, value, fix) in cases {
        let defaults = [
            ("DATABASE_URL", &*database),
            ("REDIS_URL", &SHARED_SERVERS.redis.url()),
            ("DOORBUSTER_LISTEN", "127.0.0.1:0"),
        ];
        let output = build_command().arg("serve").envs(defaults).env(setting, value).output().unwrap();
        let stderr_text = String::from_utf8(output.stderr).unwrap();
        let flag = setting.replace("DOORBUSTER_", "--").replace('_', "-").to_lowercase();
        assert!(
            !output.status.success()
                && (stderr_text.contains(setting) || stderr_text.contains(&flag))
                && stderr_text.contains(fix),
            "{stderr_text}"
        );
    }
}

#[tokio::test]
async fn signing_out_and_blocking_take_effect_on_every_process() {
    let app = TestApp::new().await;
    let (owner, second) = (app.create_owner().await, app.start_server(&[]).await);
    let (ann, bob) = (app.create_shopper("ann@example.com").await, app.create_shopper("bob@spam.example").await);
    let sale = app.create_sale(5, json!({})).await;
    let wait_until_outcome = async |shopper: &Client, process: &ServerProcess, outcome: &str| {
        wait_until(outcome, async || {
            sale.reserve_with_key(&shopper.with_server(&process.anonymous), "k").await.get_outcome() == outcome
        })
        .await
    };
    wait_until_outcome(&ann, &second, "won").await;
    wait_until_outcome(&bob, &second, "won").await;
    ann.submit_form("/sign-out", &[]).await.assert_status(303);
    owner.submit_form("/admin/blocked", &[("pattern", "spam.example")]).await.assert_status(303);
    for process in [&app.server, &second, &app.start_server(&[]).await] {
        wait_until_outcome(&ann, process, "unauthorized").await;
        wait_until_outcome(&bob, process, "blocked").await;
    }

    let signed_in = Client::new(&owner.base)
        .submit_form("/admin/sign-in", &[("email", test_app::OWNER), ("password", PASSWORD)])
        .await;
    let with_cookie = async |process: &Client, method, path| {
        TestResponse::send(process.request(method, path).header("cookie", signed_in.get_cookie())).await
    };
    with_cookie(&second.anonymous, Method::GET, "/admin").await.assert_status(200);
    with_cookie(&app.anonymous, Method::POST, "/admin/sign-out").await.assert_status(303);
    assert_eq!(with_cookie(&second.anonymous, Method::GET, "/admin").await.get_redirect_location(), "/admin/sign-in");
}

/// Builds a small JPEG whose header declares `side` by `side` pixels.
fn build_jpeg_with_declared_size(side: u16) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    RgbImage::new(8, 8).write_to(&mut file, ImageFormat::Jpeg).unwrap();
    let mut file = file.into_inner();
    let frame = file.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    file.splice(frame + 5..frame + 9, side.to_be_bytes().repeat(2));
    file
}

fn build_workbook_with_unpacked_size(megabytes: usize) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_level(Some(1));
    archive.start_file("0", options).unwrap();
    archive.write_all(&vec![b' '; 1_000_000]).unwrap();
    let (mut one, mut archive) =
        (archive.finish_into_readable().unwrap(), zip::ZipWriter::new(Cursor::new(Vec::new())));
    (0..megabytes)
        .for_each(|number| archive.raw_copy_file_rename(one.by_index(0).unwrap(), number.to_string()).unwrap());
    archive.finish().unwrap().into_inner()
}

#[tokio::test]
async fn oversized_input_is_rejected_and_slow_clients_time_out_under_a_memory_limit() {
    let mut app = TestApp::new().await;
    let (owner, mut capped) = (app.create_owner().await, Command::new("sh"));
    capped.env_clear().args(["-c", "ulimit -d 786432 && exec \"$0\" \"$@\""]).arg(get_binary_path());
    app.server = start_server_with(&app, capped).await;
    let (owner, merchant) = (owner.with_server(&app.server.anonymous), app.merchant.with_server(&app.server.anonymous));

    // The 30-second timeouts of these connections elapse during the rest of the test.
    let (head, mut slow_clients) =
        ("POST /fn/time HTTP/1.1\r\nhost: shop\r\ncontent-type: application/json\r\n", Vec::new());
    for (sent, status) in [
        (String::new(), ""),
        (head.to_owned(), ""),
        (format!("{head}content-length: 2\r\n\r\n{{"), "408"),
        (format!("{head}content-length: 2\r\n\r\n{{}}"), "200"),
    ] {
        let mut connection = TcpStream::connect(owner.base.trim_start_matches("http://")).await.unwrap();
        connection.write_all(sent.as_bytes()).await.unwrap();
        slow_clients.push((connection, status));
    }

    // Each body is one byte over the limit, so that it is sent completely before the response.
    for (path, max_bytes) in [("/api/v1/sales", 2 << 20), ("/fn/buy", 4096)] {
        TestResponse::send(merchant.request(Method::POST, path).body(vec![b' '; max_bytes + 1]))
            .await
            .assert_status(413);
    }
    let variants = |count| {
        (0..count).map(|size: i32| json!({ "name": size.to_string(), "price": 1, "stock": 1 })).collect::<Value>()
    };
    merchant.post("/api/v1/sales", build_sale_body(0, json!({ "variants": variants(500) }))).await.assert_status(201);
    merchant
        .post("/api/v1/sales", build_sale_body(0, json!({ "variants": variants(501) })))
        .await
        .assert_status(422)
        .assert_text("500 variants");

    let rows = |count, width| format!("name,stock\n{}", ("1,".repeat(width) + "\n").repeat(count)).into_bytes();
    let uploads = [
        ("/admin/settings", build_jpeg_with_declared_size(16_000), "more than 52 megapixels"),
        ("/admin/settings", vec![0; 25_000_001], "larger than 25 MB"),
        ("/admin/import", vec![b'a'; 20_000_001], "larger than 20 MB"),
        ("/admin/import", rows(200_001, 2), "more than 200,000 rows"),
        ("/admin/import", rows(9900, 1000), "more than 3,000,000 cells"),
        ("/admin/import", build_workbook_with_unpacked_size(1000), "unpacks to more than 200 MB"),
    ];
    for (path, file, message) in uploads {
        owner.upload(path, &[].into(), &[("file", &file)]).await.assert_status(422).assert_text(message);
    }

    for (mut connection, status) in slow_clients {
        let mut response = String::new();
        tokio::time::timeout(Duration::from_secs(120), connection.read_to_string(&mut response))
            .await
            .unwrap()
            .unwrap();
        assert_eq!(response.split(' ').nth(1).unwrap_or_default(), status);
    }
    merchant.get("/").await.assert_status(200).assert_text("Trail Runner");
}

/// Runs the line of docs/operations.md that starts with `program`.
fn run_documented_command(program: &str, database_url: &str, directory: &tempfile::TempDir) {
    let line = include_str!("../../../docs/operations.md").lines().find(|line| line.starts_with(program)).unwrap();
    let url = url::Url::parse(database_url).unwrap();
    let settings = [
        ("DB_HOST", "127.0.0.1"),
        ("DB_PORT", &url.port().unwrap().to_string()),
        ("MYSQL_PWD", url.password().unwrap()),
        ("DB_USER", url.username()),
        ("DB_NAME", &url.path()[1..]),
    ];
    let output = Command::new("sh").args(["-c", line]).envs(settings).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
async fn documented_backup_commands_restore_the_shop() {
    let (mut app, directory) = (TestApp::new().await, tempfile::tempdir().unwrap());
    let (owner, shoppers) = (app.create_owner().await, app.create_shoppers(3).await);
    let sale = app.create_sale(2, json!({ "name": "限量 👟" })).await;
    let profile = owner.get("/admin/settings").await.get_form_fields();
    owner
        .upload("/admin/settings", &profile, &[("logo.jpg", &build_jpeg_with_declared_size(8))])
        .await
        .assert_status(303);
    let logo = owner.get("/sign-in").await.select_attributes("img", "src").remove(0);
    let (image_bytes, order) = (
        owner.get(&logo).await.assert_status(200).bytes,
        sale.reserve_with_key(&shoppers[0], "k").await.assert_status(201),
    );
    app.merchant.post_order_action(&order, "mark-paid").await.assert_status(200);
    let orders = app.list_orders(&sale).await;
    run_documented_command("mysqldump ", &app.database_url, &directory);

    // Redis counts this order, which is not in the backup.
    sale.reserve(&shoppers[1], 1).await.assert_status(201);
    let restored = create_schema().await;
    run_documented_command("mysql ", &restored, &directory);
    app.restart_server(&[("DATABASE_URL", &restored)]).await;
    assert_eq!((app.list_orders(&sale).await, app.get_stock(&sale).await), (orders, [1, 0, 1]));
    owner.with_server(&app.anonymous).get("/admin").await.assert_text("限量 👟");
    assert_eq!(app.anonymous.get(&logo).await.bytes, image_bytes);
    assert_eq!(sale.reserve_with_key(&shoppers[0].with_server(&app.anonymous), "k").await.id(), order.id());
    wait_until("the last unit sells", async || {
        sale.reserve(&shoppers[2].with_server(&app.anonymous), 1).await.status == 201
    })
    .await;
    assert!(app.run_command(&["audit", "--database-url", &restored]).await.status.success());
}
