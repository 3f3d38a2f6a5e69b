//! Buttons that work without scripts.

use leptos::prelude::*;

/// A form that consists of one submit button.
#[component]
pub fn PostButton(
    #[prop(into)] action: String,
    #[prop(into)] label: String,
    #[prop(default = "button")] class: &'static str,
) -> impl IntoView {
    view! { <form method="post" action=action><button class=class>{label}</button></form> }.into_any()
}

/// A button that expands to show its children. Only one on a page is open at a time.
#[component]
pub fn Disclosure(#[prop(into)] label: String, #[prop(optional)] open: bool, children: Children) -> impl IntoView {
    view! {
        <details class="careful" name="fold" open=open>
            <summary class="button">{label}</summary>
            <div class="careful-body">{children()}</div>
        </details>
    }
    .into_any()
}

/// A button that shows `consequence` and asks for confirmation before it posts to `action`.
#[component]
pub fn ConfirmButton(
    #[prop(into)] label: String,
    #[prop(into)] consequence: String,
    #[prop(into)] action: String,
    #[prop(into)] confirmation: String,
) -> impl IntoView {
    view! {
        <Disclosure label>
            <p>{consequence}</p>
            <PostButton action class="button danger" label=confirmation />
        </Disclosure>
    }
}
