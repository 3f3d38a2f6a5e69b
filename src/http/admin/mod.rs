//! The routes of the staff pages.

mod access;
mod account;
mod attention;
mod crowd;
mod forms;
mod integrations;
mod order;
mod orders;
mod rehearsal;
mod sale_editor;
mod sale_form_parser;
mod sale_form_values;
mod sales;
mod settings;
mod spreadsheets;
mod team;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    routing::{get, post},
};

use crate::http::state::Routes;

const MAX_UPLOAD_BYTES: usize = 100_000_000;

pub fn routes() -> Routes {
    let upload_routes = Router::new()
        .route("/admin/sales/new", get(sale_editor::show_new_form).post(sale_editor::create_sale))
        .route("/admin/sales/{id}/edit", get(sale_editor::show_edit_form).post(sale_editor::update_sale))
        .route("/admin/import", get(spreadsheets::show_sales_import).post(spreadsheets::import_sales))
        .route("/admin/tracking", get(spreadsheets::show_tracking_import).post(spreadsheets::import_tracking))
        .route("/admin/settings", get(settings::show_settings).post(settings::save_settings))
        .layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES));
    upload_routes
        .route("/admin", get(sales::list_sales))
        .route("/admin/sign-in", get(access::show_sign_in).post(access::sign_in))
        .route("/admin/sign-out", post(access::sign_out))
        .route("/admin/reset", get(access::show_password_reset).post(access::request_password_reset))
        .route("/admin/setup", get(access::show_setup).post(access::redeem_link))
        .route("/admin/sales/{id}", get(sales::show_control_room))
        .route("/admin/sales/{id}/live", get(sales::show_statistics))
        .route("/admin/sales/{id}/preview", get(sales::show_preview))
        .route("/admin/sales/{id}/report", get(sales::show_report))
        .route("/admin/sales/{id}/publish", post(sales::publish_sale))
        .route("/admin/sales/{id}/unpublish", post(sales::unpublish_sale))
        .route("/admin/sales/{id}/pause", post(sales::pause_sale))
        .route("/admin/sales/{id}/resume", post(sales::resume_sale))
        .route("/admin/sales/{id}/postpone", post(sales::postpone_sale))
        .route("/admin/sales/{id}/end", post(sales::end_sale))
        .route("/admin/sales/{id}/stock", post(sales::adjust_stock))
        .route("/admin/sales/{id}/notice", post(sales::set_notice))
        .route("/admin/sales/{id}/duplicate", post(sales::duplicate_sale))
        .route("/admin/sales/{id}/delete", post(sales::delete_draft))
        .route("/admin/sales/{id}/crowd", get(crowd::show_crowd).post(crowd::update_crowd))
        .route("/admin/sales/{id}/rehearsal", get(rehearsal::show_rehearsal).post(rehearsal::start_rehearsal))
        .route("/admin/sales/{id}/rehearsal/live", get(rehearsal::show_progress))
        .route("/admin/orders", get(orders::search_orders).post(orders::apply_bulk_action))
        .route("/admin/orders/{id}", get(order::show_order))
        .route("/admin/orders/{id}/ship", post(order::ship_order))
        .route("/admin/orders/{id}/address", post(order::correct_address))
        .route("/admin/orders/{id}/mark-paid", post(order::mark_paid))
        .route("/admin/orders/{id}/cancel", post(order::cancel_order))
        .route("/admin/orders/{id}/refund", post(order::refund_order))
        .route("/admin/orders/{id}/restock", post(order::restock_order))
        .route("/admin/orders/{id}/erase", post(order::erase_shopper))
        .route("/admin/export/{file}", get(spreadsheets::export_file))
        .route("/admin/attention", get(attention::show_attention))
        .route("/admin/attention/retry", post(attention::retry_jobs))
        .route("/admin/attention/tasks/{id}", post(attention::discard_job))
        .route("/admin/attention/flags/{id}", post(attention::resolve_flag))
        .route("/admin/blocked", get(crowd::show_blocklist).post(crowd::add_to_blocklist))
        .route("/admin/blocked/{id}", post(crowd::remove_from_blocklist))
        .route("/admin/account", get(account::show_account).post(account::update_account))
        .route("/admin/team", get(team::show_team).post(team::update_invitation))
        .route("/admin/team/{id}", post(team::set_role))
        .route("/admin/team/{id}/remove", post(team::remove_member))
        .route("/admin/activity", get(team::show_activity))
        .route("/admin/keys", get(integrations::show_keys).post(integrations::create_key))
        .route("/admin/keys/{id}", post(integrations::revoke_key))
        .route("/admin/webhooks", get(integrations::show_webhooks).post(integrations::add_endpoint))
        .route("/admin/webhooks/{id}", post(integrations::remove_endpoint))
        .route("/admin/webhooks/deliveries/{id}", post(integrations::resend_delivery))
}
