//! The emails that the demo would have sent.

use leptos::prelude::*;

use super::{error::PageError, layout::ColumnLayout, route::load_page};
use crate::{components::Facts, email::Email, t};

#[component]
pub fn MailboxRoute() -> impl IntoView {
    load_page(|backend| async move {
        let emails = backend.list_demo_emails().ok_or_else(PageError::not_found)?;
        Ok(view! {
            <ColumnLayout title=t!("Demo mailbox")>
                <p class="muted">{t!("The demo keeps its mail here and sends none.")}</p>
                <a href="/demo/mailbox">{t!("Check for new mail")}</a>
                {emails.is_empty().then(|| view! { <p class="empty">{t!("No mail yet. Sign in to get a code.")}</p> })}
                {emails.into_iter().map(|(recipient, email)| view! { <EmailCard recipient email /> }).collect_view()}
            </ColumnLayout>
        })
    })
}

#[component]
fn EmailCard(recipient: String, email: Email) -> impl IntoView {
    view! {
        <article class="sheet letter">
            <p class="muted">{t!("To {email}", email = recipient)}</p>
            <h2>{email.subject}</h2>
            {email.paragraphs.into_iter().map(|text| view! { <p class="typed">{text}</p> }).collect_view()}
            {email.highlight.map(|text| view! { <p class="highlight">{text}</p> })}
            <Facts rows=email.facts />
            {email.link.map(|(label, url)| view! { <a href=url>{label}</a> })}
        </article>
    }
}
