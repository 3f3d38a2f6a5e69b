//! Staff sign-in, password reset and account setup.

use leptos::{either::Either, prelude::*};

use super::layout::PublicPage;
use crate::components::{HiddenField, InputKind, TextField};

#[component]
pub fn SignInPage(has_staff: bool) -> impl IntoView {
    view! {
        <AccessForm title="Staff sign-in" action="/admin/sign-in">
            {(!has_staff).then(|| view! {
                <p class="callout">
                    "This shop has no owner yet. Open the link that the server printed when it started, or run “doorbuster owner create”."
                </p>
            })}
            <EmailField />
            <TextField name="password" label="Password" kind=InputKind::Password autocomplete="current-password" required=true />
            <TextField
                name="code"
                label="Authenticator code"
                kind=InputKind::Integer
                hint="Only if you have set one up."
                autocomplete="one-time-code"
            />
            <button class="button primary large">"Sign in"</button>
            <a href="/admin/reset">"Forgot your password?"</a>
        </AccessForm>
    }
}

#[component]
pub fn PasswordResetPage(is_sent: bool) -> impl IntoView {
    view! {
        <AccessForm title="Reset your password" action="/admin/reset">
            {if is_sent {
                Either::Left(view! {
                    <p class="callout good">"If that address belongs to staff, a link is on its way. It works for an hour."</p>
                })
            } else {
                Either::Right(view! { <EmailField /><button class="button primary large">"Mail me a link"</button> })
            }}
            <a href="/admin/sign-in">"Back to sign-in"</a>
        </AccessForm>
    }
}

/// The page that an invitation, a reset link or the first owner's link opens.
#[component]
pub fn SetupPage(
    /// The account that the link belongs to. The first owner's link has none.
    account_email: Option<String>,
    min_password_chars: usize,
) -> impl IntoView {
    let title = if account_email.is_some() { "Choose your password" } else { "Set up your shop" };
    view! {
        <AccessForm title action="/admin/setup">
            <HiddenField name="token" />
            {match account_email {
                Some(email) => Either::Left(view! { <p class="muted">{format!("For {email}. This link works once.")}</p> }),
                None => Either::Right(view! {
                    <p class="muted">"This link works once. The account that you make here owns the shop."</p>
                    <EmailField />
                }),
            }}
            <TextField
                name="password"
                label="Password"
                kind=InputKind::Password
                hint=format!("At least {min_password_chars} characters.")
                autocomplete="new-password"
                required=true
            />
            <button class="button primary large">"Save and continue"</button>
        </AccessForm>
    }
}

#[component]
fn AccessForm(title: &'static str, action: &'static str, children: Children) -> impl IntoView {
    view! {
        <PublicPage title>
            <form class="sheet narrow" method="post" action=action><h1>{title}</h1>{children()}</form>
        </PublicPage>
    }
}

#[component]
fn EmailField() -> impl IntoView {
    view! { <TextField name="email" label="Mail address" kind=InputKind::Email autocomplete="username" required=true /> }
}
