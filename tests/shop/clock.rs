//! The shared clock, time zones and daylight saving transitions.

use crate::support::*;

#[tokio::test]
async fn orders_fall_inside_the_window_whatever_zone_a_process_is_in() {
    let app = TestApp::with(&[("TZ", "Pacific/Kiritimati")]).await;
    let second = app.start_server(&[("TZ", "America/Adak")]).await;
    let mut shoppers =
        app.create_shoppers(2000).await.into_iter().zip([&app.anonymous, &second.anonymous].into_iter().cycle());
    let (start, end) = (format_time_in(3), format_time_in(6));
    let sale = app.create_sale(10_000, json!({ "start_time": start, "end_time": end })).await;

    let mut outcomes: Vec<String> = Vec::new();
    while outcomes.last().is_none_or(|last| last != "ended") {
        let (shopper, process) = shoppers.next().unwrap();
        outcomes.push(sale.reserve(&shopper.with_server(process), 1).await.get_outcome().to_owned());
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    outcomes.dedup();
    assert_eq!(outcomes, ["not_started", "won", "ended"]);
    let stored_sale = app.merchant.get(&sale.api).await.json;
    let window = parse_time(&stored_sale["start_time"])..parse_time(&stored_sale["end_time"]);
    assert!(app.list_orders(&sale).await.iter().all(|order| window.contains(&parse_time(&order["created_at"]))));
    app.assert_audit_passes().await;
}

async fn post_times(owner: &Client, zone: &str, start: &str, choice: &str) -> TestResponse {
    let fields = owner.get("/admin/sales/new").await.get_form_fields_with(&[
        ("name", "Night sale"),
        ("variants[0].price", "5"),
        ("variants[0].stock", "5"),
        ("time_zone", zone),
        ("start_time", start),
        ("start_time.choice", choice),
        ("end_time", "2041-01-01T00:00"),
    ]);
    owner.upload("/admin/sales/new", &fields, &[]).await
}

async fn get_start_time(app: &TestApp, saved: &TestResponse) -> Value {
    app.merchant.get(&saved.get_redirect_location().replace("/admin", "/api/v1")).await.json["start_time"].clone()
}

#[tokio::test]
async fn the_sales_own_zone_fixes_the_instant() {
    let app = TestApp::with(&[("TZ", "America/Los_Angeles")]).await;
    let saved = post_times(&app.create_owner().await, "Asia/Kathmandu", "2040-03-01T10:00", "").await;
    assert_eq!(get_start_time(&app, &saved).await, "2040-03-01T04:15:00Z");
}

#[tokio::test]
async fn ambiguous_or_nonexistent_local_time_offers_both_instants() {
    let app = TestApp::new().await;
    let owner = app.create_owner().await;
    let transitions = [
        ("2040-10-28T02:30", "happens twice", ["2040-10-28T00:30:00Z", "2040-10-28T01:30:00Z"]),
        ("2040-03-25T02:30", "skip this time", ["2040-03-25T00:30:00Z", "2040-03-25T01:30:00Z"]),
    ];
    for (local_time, problem, instants) in transitions {
        let form_page = post_times(&owner, "Europe/Berlin", local_time, "").await.assert_status(422);
        let choices =
            form_page.assert_text(problem).select_attributes("input[type=radio][name='start_time.choice']", "value");
        assert_eq!(choices.len(), 2);
        for (choice, instant) in choices.iter().zip(instants) {
            let saved = post_times(&owner, "Europe/Berlin", local_time, choice).await;
            assert_eq!(get_start_time(&app, &saved).await, instant);
            let edit = format!("{}/edit", saved.get_redirect_location());
            let saved_again = owner.upload(&edit, &owner.get(&edit).await.get_form_fields(), &[]).await;
            assert_eq!(get_start_time(&app, &saved_again).await, instant);
        }
    }
}
