//! The team, the signed-in staff member's account, and the activity log.

use doorbuster_domain::role::Role;
use leptos::{either::Either, prelude::*};

use super::{
    layout::{AdminPage, PageHeader, SettingsTabPage},
    models::{ActivityEntry, AuthenticatorEnrollment, StaffMember},
    widgets::{OneTimeSecret, ShopTime},
};
use crate::components::{ConfirmButton, InputKind, SelectField, Table, TextField, build_options};

#[component]
pub fn TeamPage(
    members: Vec<StaffMember>,
    /// The addresses that have an open invitation.
    invited_emails: Vec<String>,
    /// The link of an invitation that this request created.
    invitation_url: Option<String>,
) -> impl IntoView {
    view! {
        <SettingsTabPage tab="Team">
            {invitation_url.map(|secret| view! {
                <OneTimeSecret
                    explanation="The invitation goes out by mail. You can also pass this link on yourself: it works once, for a week."
                    secret
                />
            })}
            <Table label="Team" headings=&["Who", "Role", "Authenticator", "Action"] rows=members let:member>
                {member.email.clone()}
                <RoleForm id=member.id email=member.email current_role=member.role />
                {if member.has_authenticator { "On" } else { "Off" }}
                <ConfirmButton
                    label="Remove"
                    consequence="They are signed out at once."
                    action=format!("/admin/team/{}/remove", member.id)
                    confirmation="Yes, remove them"
                />
            </Table>
            <InvitationForm invited_emails />
        </SettingsTabPage>
    }
}

#[component]
fn RoleForm(id: i64, email: String, current_role: Role) -> impl IntoView {
    let options = Role::FOR_STAFF
        .map(|role| view! { <option value=role.as_str() selected={role == current_role}>{role.label()}</option> });
    view! {
        <form class="inline-form" method="post" action=format!("/admin/team/{id}")>
            <select class="in-row" name="role" aria-label=format!("Role of {email}")>{options}</select>
            <button class="button small">"Change"</button>
        </form>
    }
}

#[component]
fn InvitationForm(invited_emails: Vec<String>) -> impl IntoView {
    let has_invitations = !invited_emails.is_empty();
    view! {
        <form class="sheet" method="post" action="/admin/team">
            <h2>"Invite someone"</h2>
            <div class="field-row">
                <TextField name="email" label="Mail address" kind=InputKind::Email required=true />
                <SelectField
                    name="role"
                    label="Role"
                    hint="Fulfilment ships orders and corrects addresses. A manager also runs sales and refunds. An owner also has these settings."
                    options=build_options(&Role::FOR_STAFF.map(|role| (role.as_str(), role.label())))
                />
            </div>
            {has_invitations.then(|| view! {
                <p class="muted">{format!("Invited, and not joined yet: {}", invited_emails.join(", "))}</p>
            })}
            <div class="actions">
                <button class="button primary" name="do" value="invite">"Invite"</button>
                {has_invitations.then(|| view! {
                    <button class="button" name="do" value="withdraw">"Withdraw this address's invitation"</button>
                })}
            </div>
        </form>
    }
    .into_any()
}

#[component]
pub fn AccountPage(
    email: String,
    role: Role,
    /// `None` if the account has an authenticator.
    enrollment: Option<AuthenticatorEnrollment>,
) -> impl IntoView {
    view! {
        <AdminPage title="Your account">
            <PageHeader title="Your account"><p class="muted">{format!("{email} · {}", role.label())}</p></PageHeader>
            <div class="side-by-side"><PasswordForm /><AuthenticatorForm enrollment /></div>
        </AdminPage>
    }
}

#[component]
fn PasswordForm() -> impl IntoView {
    view! {
        <form class="sheet" method="post" action="/admin/account">
            <h2>"Password"</h2>
            <TextField name="current" label="Current password" kind=InputKind::Password autocomplete="current-password" required=true />
            <TextField
                name="password"
                label="New password"
                kind=InputKind::Password
                hint="Your other devices are signed out."
                autocomplete="new-password"
                required=true
            />
            <div class="actions"><button class="button primary" name="do" value="password">"Change password"</button></div>
        </form>
    }
    .into_any()
}

#[component]
fn AuthenticatorForm(enrollment: Option<AuthenticatorEnrollment>) -> impl IntoView {
    let (action, button_class, button_label) =
        if enrollment.is_some() { ("enrol", "button primary", "Turn on") } else { ("unenrol", "button", "Turn off") };
    let instructions = match enrollment {
        Some(AuthenticatorEnrollment { secret, qr_code_svg }) => Either::Left(view! {
            <p>"Scan this with an authenticator app, or type the key into it. Signing in then needs its code too."</p>
            <div class="qr-code" aria-hidden="true" inner_html=qr_code_svg></div>
            <code class="digest secret">{secret.clone()}</code>
            <input type="hidden" name="secret" value=secret />
        }),
        None => Either::Right(view! { <p class="verdict good">"It is on."</p> }),
    };
    view! {
        <form class="sheet" method="post" action="/admin/account">
            <h2>"Authenticator"</h2>
            {instructions}
            <TextField name="code" label="Code from the app" kind=InputKind::Integer autocomplete="one-time-code" required=true />
            <div class="actions"><button class=button_class name="do" value=action>{button_label}</button></div>
        </form>
    }
    .into_any()
}

/// `entries` are newest first.
#[component]
pub fn ActivityPage(entries: Vec<ActivityEntry>, has_next_page: bool) -> impl IntoView {
    let next_cursor = entries.last().filter(|_| has_next_page).map(|entry| entry.id);
    view! {
        <SettingsTabPage tab="Activity">
            <Table label="Activity" headings=&["When", "Who", "What"] rows=entries empty_text="Nothing yet." let:entry>
                <ShopTime time=entry.time />
                {entry.actor}
                <p class="wraps">{entry.description}</p>
            </Table>
            <div class="actions">
                {next_cursor.map(|before| view! { <a class="button" href=format!("/admin/activity?before={before}")>"Older"</a> })}
            </div>
        </SettingsTabPage>
    }
}
