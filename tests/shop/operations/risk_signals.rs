use crate::support::*;

#[tokio::test]
async fn shared_address_groups_do_not_depend_on_shopper_count() {
    let app = TestApp::new().await;
    let (owner, sale) = (app.create_owner().await, app.create_sale(3, json!({ "limit_per_shopper": 2 })).await);
    let emails = ["ann", "bob", "cy", "di"].map(|name| format!("{name}@example.com"));
    let shoppers = app.create_shoppers_with_emails(&emails).await;
    for (shopper, street) in shoppers.iter().zip(["Main St 5", "Main St 5", "Side Road 1", "Side Road 1"]) {
        let address = [("name", "A"), ("street", street), ("city", "Leeds"), ("country", "GB")];
        shopper.submit_form("/address", &address).await.get_redirect_location();
    }
    // Cy orders twice, and shares an address only with Di, who does not participate.
    sale.reserve(&shoppers[0], 1).await.assert_status(201);
    for key in ["first", "second"] {
        sale.reserve_with_key(&shoppers[2], key).await.assert_status(201);
    }
    shoppers[1].post(&format!("{}/line", sale.api), json!({ "variant_id": sale.variants[0] })).await.assert_status(201);

    for other_shopper_count in [0, 500] {
        app.create_shoppers(other_shopper_count).await;
        let page = owner.get(&format!("/admin{}/crowd", sale.page)).await;
        page.assert_text("ann@example.com")
            .assert_text("held order")
            .assert_text("bob@example.com")
            .assert_text("in line");
        assert_eq!(page.select(".member").len(), 2, "with {other_shopper_count} bystanders");
    }
}
