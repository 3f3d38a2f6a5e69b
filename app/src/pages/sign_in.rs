//! Sign-in with a code or a link that is sent by email.

use leptos::{either::Either, prelude::*};

use super::{
    error::PageError,
    layout::ColumnLayout,
    route::{get_query_parameter, load_page},
};
use crate::{
    components::{HiddenField, InputKind, TextField},
    form::{provide_form, use_form},
    islands::ProofOfWork,
    layout::Bundle,
    site::use_site,
    t,
};

const MAX_NEXT_PATH_BYTES: usize = 99;

/// Returns `next` if it is a path of this site, or else `/`, so that the redirect after sign-in cannot leave the site.
pub fn sanitize_next_path(next: &str) -> &str {
    let next = next.trim();
    let is_plain =
        next.len() <= MAX_NEXT_PATH_BYTES && next.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '/' | '-'));
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

/// Fills the form fields `names` from the query parameters of the same names.
fn provide_form_from_query(names: [&str; 2]) {
    provide_form(names.into_iter().map(|name| (name, get_query_parameter(name))).collect());
}

#[component]
pub fn SignInRoute() -> impl IntoView {
    load_page(|backend| async move {
        if backend.is_signed_in() {
            return Err(PageError::Redirect(sanitize_next_path(&get_query_parameter("next")).to_owned()));
        }
        provide_form_from_query(["next", "email"]);
        Ok(view! { <SignInPage /> })
    })
}

#[component]
pub fn SignInPage(
    /// Set while the client's network is rate limited.
    #[prop(optional)]
    puzzle: Option<String>,
) -> impl IntoView {
    let bundle = puzzle.is_some().then_some(Bundle::Full);
    let submit_button = match puzzle {
        Some(puzzle) => Either::Left(view! {
            <ProofOfWork puzzle />
            <noscript><p class="hint">{t!("This check needs scripts. Turn them on, or try again in a few minutes.")}</p></noscript>
        }),
        None => Either::Right(view! { <button class="button primary large">{t!("Mail me a code")}</button> }),
    };
    view! {
        <ColumnLayout title=t!("Sign in") class="sheet narrow" bundle>
            <p class="muted">{t!("New or returning, it is one step: we mail you a code. There is no password.")}</p>
            <form class="stack" method="post" action="/sign-in">
                <HiddenField name="next" />
                <TextField name="email" label=t!("Mail address") kind=InputKind::Email autocomplete="email" required=true />
                {submit_button}
            </form>
        </ColumnLayout>
    }
}

#[component]
pub fn SignInCodePage() -> impl IntoView {
    view! {
        <ColumnLayout title=t!("Check your mail") class="sheet narrow">
            <p class="muted">{t!("We sent a code to {email}.", email = use_form().get("email"))}</p>
            {use_site().has_demo_mailbox.then(|| view! {
                <p class="callout">
                    {t!("This demo sends no real mail.")} " "
                    <a href="/demo/mailbox" target="_blank">{t!("Open the demo mailbox")}</a>
                </p>
            })}
            <form class="stack code-form" method="post" action="/sign-in/code">
                <HiddenField name="next" />
                <HiddenField name="email" />
                <HiddenField name="challenge" />
                <TextField name="code" label=t!("Code") kind=InputKind::Integer autocomplete="one-time-code" required=true />
                <button class="button primary large">{t!("Sign in")}</button>
            </form>
            <form method="post" action="/sign-in">
                <HiddenField name="next" />
                <HiddenField name="email" />
                <button class="link">{t!("Send a new code")}</button>
            </form>
        </ColumnLayout>
    }
}

/// Opening the link only shows a confirmation, because email scanners follow links and anyone can send one.
#[component]
pub fn SignInLinkRoute() -> impl IntoView {
    load_page(|backend| async move {
        let email = backend.find_link_email(&get_query_parameter("token")).await?;
        provide_form_from_query(["next", "token"]);
        Ok(view! {
            <ColumnLayout title=t!("Sign in") class="sheet narrow">
                <p class="muted">{t!("You are signing in as {email}.", email = email)}</p>
                <form method="post" action="/sign-in/link">
                    <HiddenField name="next" />
                    <HiddenField name="token" />
                    <button class="button primary large">{t!("Sign in")}</button>
                </form>
            </ColumnLayout>
        })
    })
}
