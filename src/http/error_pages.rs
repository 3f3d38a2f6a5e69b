//! Turns the errors of page routes into pages, in place of problem documents.

use axum::{
    extract::{Request, State},
    http::Method,
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use doorbuster_app::{
    admin::layout::NoticePage as AdminNoticePage,
    i18n::Language,
    pages::error::{ErrorPage, PageError, set_error_status},
    t,
};
use leptos::prelude::*;

use super::{
    pages::render_page,
    state::StateRef,
    viewer::{negotiate_language, scope_page_request},
};
use crate::{app_state::AppState, infra::error::Error};

/// The paths below which a form's action, without its last segment, is the path of the form's page.
const RESOURCE_PATH_PREFIXES: [&str; 4] = ["/sales/", "/orders/", "/admin/sales/", "/admin/orders/"];

/// The middleware of every route that responds with pages. It selects the language, and renders a handler's error.
pub async fn serve_page(State(state): StateRef, request: Request, next: Next) -> Response {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let path = uri.path();
    let language = if is_admin_path(path) { Language::ENGLISH } else { negotiate_language(state, request.headers()) };
    scope_page_request(language, async {
        let mut response = next.run(request).await;
        match response.extensions_mut().remove::<Error>().filter(|_| !path.starts_with("/api/")) {
            Some(error) => render_error_page(state, &error, &method, path).await,
            None => response,
        }
    })
    .await
}

fn is_admin_path(path: &str) -> bool {
    path.starts_with("/admin")
}

pub async fn render_error_page(state: &AppState, error: &Error, method: &Method, path: &str) -> Response {
    match to_page_error(error, method, path) {
        PageError::Redirect(location) => Redirect::to(&location).into_response(),
        PageError::Failed { status, title, message, back_path } if is_admin_path(path) => {
            let back_path = back_path.unwrap_or_else(|| "/admin".to_owned());
            render_page(state, move || {
                set_error_status(status);
                view! { <AdminNoticePage title message back_path /> }
            })
            .await
        }
        error => render_page(state, move || view! { <ErrorPage error /> }).await,
    }
}

/// Describes the `error` of a request for `path`, in the current language.
pub fn to_page_error(error: &Error, method: &Method, path: &str) -> PageError {
    let is_form_action = method != Method::GET;
    let page_path = if is_form_action { path.rsplit_once('/').map_or("/", |(page_path, _)| page_path) } else { path };
    let title = match error {
        Error::Unauthenticated if is_admin_path(path) => return PageError::Redirect("/admin/sign-in".to_owned()),
        Error::Unauthenticated => {
            let next: String = url::form_urlencoded::byte_serialize(page_path.as_bytes()).collect();
            return PageError::Redirect(format!("/sign-in?next={next}"));
        }
        Error::NotFound => return PageError::not_found(),
        Error::Rejected(_) => t!("Not this time"),
        Error::Busy | Error::RateLimited => t!("One moment"),
        _ => t!("That did not work"),
    };
    let has_page = is_form_action && RESOURCE_PATH_PREFIXES.iter().any(|prefix| page_path.starts_with(prefix));
    PageError::Failed {
        status: error.get_status_and_code().0,
        title,
        message: error.to_user_message(),
        back_path: has_page.then(|| page_path.to_owned()),
    }
}
