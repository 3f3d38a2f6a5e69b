//! Readiness checks, the load test, the dashboard and the report.

use crate::support::*;

fn get_figure(page: &TestResponse, label: &str) -> String {
    page.select(".figure").iter().find_map(|get_figure| get_figure.strip_prefix(label)).unwrap().to_owned()
}

#[tokio::test]
async fn the_dashboard_and_the_report_add_up_all_processes() {
    let app = TestApp::new().await;
    let (other, sale, owner) =
        (app.start_server(&[]).await, app.create_sale(10, json!({})).await, app.create_owner().await);
    let processes = [&app.anonymous, &other.anonymous];
    let live = |process: &Client| process.request(reqwest::Method::GET, &format!("{}/live", sale.page)).send();
    let _watchers = [live(processes[0]).await.unwrap(), live(processes[1]).await.unwrap()];
    let responses = sale.reserve_concurrently(&app.create_shoppers(50).await, &processes).await;
    let orders: Vec<&TestResponse> = responses.iter().filter(|response| response.status == 201).collect();
    for order in &orders[..3] {
        app.merchant.post_order_action(order, "mark-paid").await.assert_status(200);
    }
    app.merchant
        .post(&format!("/api/v1/orders/{}/refund", orders[0].id()), json!({ "amount": 700 }))
        .await
        .assert_status(200);

    let page = wait_for("both processes' counts", async || {
        let page = owner.get(&format!("/admin{}/live", sale.page)).await.assert_status(200);
        (page.text.contains("10 won · 40 all held") && get_figure(&page, "Watching") == "2").then_some(page)
    })
    .await;
    assert_eq!(
        ["Available", "Held", "Sold", "Revenue"].map(|label| get_figure(&page, label)),
        ["0", "7", "3", "€260.00"]
    );
    let report = owner.get(&format!("/admin{}/report", sale.page)).await;
    assert_eq!(["Gross", "Refunds", "Net"].map(|label| get_figure(&report, label)), ["€267.00", "€7.00", "€260.00"]);
    assert_eq!(
        report.assert_text("every promise holds").select("[aria-label=Funnel] td:nth-child(2)")[..4],
        ["50", "0", "10", "3"]
    );
    assert_eq!(report.select("[aria-label='Unmet demand'] td:nth-child(5)"), ["40"]);
}

#[tokio::test]
async fn load_test_cleans_up_and_is_rejected_during_a_live_sale() {
    let app = TestApp::new().await;
    let sale = app.create_sale(50, json!({ "start_time": format_time_in(1800) })).await;
    let arguments = ["rehearse", "--shoppers", "400", "--json", "--url", &app.anonymous.base];
    let output = app.run_command(&arguments).await;
    let outcome: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(
        [&outcome["won"], &outcome["refused"], &outcome["audit_holds"]],
        [&json!(50), &json!(350), &json!(true)]
    );
    let leftover_query = "SELECT (SELECT COUNT(*) FROM orders) + (SELECT COUNT(*) FROM shoppers) + (SELECT COUNT(*) FROM sales WHERE rehearsal)";
    assert_eq!(
        (app.query_i64(leftover_query).await, app.get_stock(&sale).await, app.smtp.list_emails().len()),
        (0, [50, 0, 0], 0)
    );
    app.create_owner()
        .await
        .get(&format!("/admin{}/rehearsal", sale.page))
        .await
        .assert_text("400 shoppers all had an answer within");

    app.create_sale(1, json!({ "name": "Lamp" })).await;
    let rejected = app.run_command(&arguments).await;
    assert!(!rejected.status.success() && String::from_utf8_lossy(&rejected.stderr).contains("“Lamp” is live"));
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn doctor_and_admin_report_the_same_fixes() {
    let app = TestApp::with(&[("DOORBUSTER_SMTP_URL", "smtp://127.0.0.1:1")]).await;
    let (sale, owner) =
        (app.create_sale(1, json!({ "start_time": format_time_in(1800) })).await, app.create_owner().await);
    let output = app.run_command(&["doctor"]).await;
    let stdout_text = String::from_utf8(output.stdout).unwrap();
    let page = wait_for("the probe", async || {
        Some(owner.get(&format!("/admin{}", sale.page)).await).filter(|page| page.text.contains("mail server fails"))
    })
    .await;
    for (subject, setting) in [
        ("Mail", "DOORBUSTER_SMTP_URL"),
        ("Payment", "DOORBUSTER_STRIPE_SECRET_KEY"),
        ("Public address", "DOORBUSTER_PUBLIC_URL"),
    ] {
        assert!(stdout_text.contains(&format!("FIX  {subject}")) && stdout_text.contains(setting), "{stdout_text}");
        page.assert_text(setting);
    }
    for subject in ["Webhook", "Clocks", "Redis", "MySQL durability"] {
        assert!(stdout_text.contains(&format!("ok   {subject}")), "{stdout_text}");
    }
    assert_eq!(output.status.code(), Some(1));
}

#[tokio::test]
async fn settings_reach_every_process_and_shoppers_get_their_language() {
    let app = TestApp::new().await;
    let (other, sale, owner) =
        (app.start_server(&[]).await, app.create_sale(1, json!({ "currency": "CNY" })).await, app.create_owner().await);
    let fields = owner.get("/admin/settings").await.get_form_fields_with(&[
        ("name", "Tea <b>House</b>"),
        ("accent", "#0055aa"),
        ("terms", "No **returns**"),
    ]);
    owner.upload("/admin/settings", &fields, &[]).await.get_redirect_location();
    wait_until("the other process", async || other.anonymous.get("/").await.select(".brand") == ["Tea <b>House</b>"])
        .await;
    assert_eq!(other.anonymous.get("/policies/terms").await.select("main strong"), ["returns"]);
    assert!(other.anonymous.get("/theme/0055aa").await.text.contains("--accent:#0055aa"));

    let in_chinese =
        |method, path: &str| app.anonymous.request(method, path).header("Accept-Language", "zh-CN,zh;q=0.9,en;q=0.8");
    let page = TestResponse::send(in_chinese(reqwest::Method::GET, &sale.page)).await;
    assert!(page.assert_text("89.00").assert_text("年").header("vary").contains("accept-language"));
    assert_eq!(
        [page, app.anonymous.get(&sale.page).await].map(|page| page.select_attributes("html", "lang").concat()),
        ["zh-CN", "en"]
    );
    TestResponse::send(in_chinese(reqwest::Method::POST, "/sign-in").form(&[("email", "li@example.com")]))
        .await
        .assert_status(200);
    assert!(app.smtp.take_email("li@example.com", "Tea").await.subject.contains("登录"));
}
