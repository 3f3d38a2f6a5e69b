//! Who may buy: the invite list, shoppers who share a risk signal, and the blocklist.

use doorbuster_domain::sale::Sale;
use leptos::prelude::*;

use super::{
    layout::{AdminPage, PageHeader, SaleTabPage},
    models::{BlocklistEntry, RiskGroup},
    widgets::{RowCheckbox, ShopTime},
};
use crate::{
    components::{Disclosure, PostButton, Table, TextArea, TextField},
    presentation::{SaleExt, format_count},
};

#[component]
pub fn CrowdPage(sale: Sale, groups: Vec<RiskGroup>, invite_count: i64) -> impl IntoView {
    let action = format!("{}/crowd", sale.admin_path());
    let restriction = if sale.terms.invite_only {
        "Only these shoppers can buy or join the line."
    } else {
        "The list applies once you tick “Invited shoppers only” under Edit."
    };
    view! {
        <SaleTabPage sale tab="Crowd">
            <form class="sheet" method="post" action=action.clone()>
                <h2>{format!("Invite list: {}", format_count(invite_count))}</h2>
                <TextArea
                    name="emails"
                    label="Mail addresses"
                    hint=format!("One on each line, or separated by commas. {restriction}")
                    rows=4
                />
                <div class="actions">
                    <button class="button primary" name="do" value="invite">"Add to the list"</button>
                    <button class="button" name="do" value="uninvite">"Take off the list"</button>
                </div>
            </form>
            <h2>"Shoppers who share an address, phone or network"</h2>
            <p class="muted">"Families, offices and campuses share these too, so look before you cancel."</p>
            {groups.is_empty().then(|| view! { <p class="empty">"No two shoppers in this sale share any of these."</p> })}
            {groups
                .into_iter()
                .zip(1..)
                .map(|(group, number)| view! { <RiskGroupForm group number action=action.clone() /> })
                .collect_view()}
        </SaleTabPage>
    }
}

#[component]
fn RiskGroupForm(group: RiskGroup, number: usize, action: String) -> impl IntoView {
    let shopper_ids: String = group.members.iter().map(|member| format!("{} ", member.shopper_id)).collect();
    let members = group.members.into_iter().map(|member| {
        view! {
            <div class="member">
                <RowCheckbox id=member.shopper_id.to_string() label=format!("Tick {}", member.email) />
                <span>{member.email}</span>
                <span class="muted">{member.participation}</span>
            </div>
        }
    });
    view! {
        <form class="sheet" method="post" action=action>
            <h3>{format!("{number}. {}", group.label)}</h3>
            <input type="hidden" name="all" value=shopper_ids />
            <div class="group-members">{members.collect_view()}</div>
            <Disclosure label="Cancel holds and entries">
                <p>"Their holds go back on sale and they leave the line. Paid orders stay: refund those one by one."</p>
                <button class="button danger" name="do" value="cancel">"Cancel the ticked ones"</button>
                <button class="button danger" name="do" value="cancel_all">"Cancel all of this group"</button>
            </Disclosure>
        </form>
    }
    .into_any()
}

#[component]
pub fn BlocklistPage(entries: Vec<BlocklistEntry>) -> impl IntoView {
    view! {
        <AdminPage title="Blocked">
            <PageHeader title="Blocked" />
            <form class="sheet" method="post" action="/admin/blocked">
                <TextField
                    name="pattern"
                    label="Mail address or domain"
                    hint="An address blocks its aliases too, and a domain its subdomains. They can no longer sign in, buy or be served from a line."
                    required=true
                />
                <div class="actions"><button class="button primary">"Block"</button></div>
            </form>
            <Table label="Blocked" headings=&["Who", "Since", "Action"] rows=entries empty_text="Nobody is blocked." let:entry>
                {entry.pattern}
                <ShopTime time=entry.created_at />
                <PostButton action=format!("/admin/blocked/{}", entry.id) class="button small" label="Unblock" />
            </Table>
        </AdminPage>
    }
}
