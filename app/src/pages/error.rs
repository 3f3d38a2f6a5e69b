//! The response of a route that cannot show its page.

use http::{
    HeaderValue, StatusCode,
    header::{LOCATION, RETRY_AFTER},
};
use leptos::prelude::*;
use leptos_axum::ResponseOptions;

use super::notice::NoticePage;
use crate::t;

#[derive(Clone, Debug)]
pub enum PageError {
    /// Holds a path of this site.
    Redirect(String),
    Failed {
        status: StatusCode,
        title: String,
        message: String,
        /// The page whose form was submitted.
        back_path: Option<String>,
    },
}

impl PageError {
    pub fn not_found() -> Self {
        let (title, message) = (t!("Not found"), t!("There is nothing at this address."));
        Self::Failed { status: StatusCode::NOT_FOUND, title, message, back_path: None }
    }
}

/// Sets the status of the response that is being rendered, and `Retry-After` if the error is temporary.
pub fn set_error_status(status: StatusCode) {
    let response = expect_context::<ResponseOptions>();
    response.set_status(status);
    if matches!(status, StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS) {
        response.insert_header(RETRY_AFTER, HeaderValue::from_static("1"));
    }
}

#[component]
pub fn ErrorPage(error: PageError) -> impl IntoView {
    match error {
        // `leptos_axum::redirect` sends a redirect status only to clients whose `Accept` header names HTML.
        PageError::Redirect(path) => {
            let response = expect_context::<ResponseOptions>();
            response.set_status(StatusCode::SEE_OTHER);
            response.insert_header(LOCATION, path.try_into().unwrap_or(HeaderValue::from_static("/")));
            None
        }
        PageError::Failed { status, title, message, back_path } => {
            set_error_status(status);
            let (link_label, link_href) =
                back_path.map_or_else(|| (t!("See all sales"), "/".to_owned()), |path| (t!("Go back"), path));
            Some(view! { <NoticePage title message link_label link_href /> })
        }
    }
}
