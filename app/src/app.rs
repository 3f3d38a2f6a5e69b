//! The storefront's route table.

use leptos::prelude::*;
use leptos_router::{
    components::{FlatRoutes, Route, Router},
    path,
};

use crate::pages::{
    address::AddressRoute,
    error::{ErrorPage, PageError},
    goods::GoodsRoute,
    home::HomeRoute,
    mailbox::MailboxRoute,
    orders::{OrderListRoute, OrderRoute},
    policies::PolicyRoute,
    sign_in::{SignInLinkRoute, SignInRoute},
    waitlist::{DrawRoute, WaitlistRoute},
};

/// Routing runs on the server only: links are full page loads, and only islands hydrate.
#[component]
pub fn App() -> impl IntoView {
    view! {
        <Router>
            <FlatRoutes fallback=|| view! { <ErrorPage error=PageError::not_found() /> }>
                <Route path=path!("/") view=HomeRoute />
                <Route path=path!("/sales/:id") view=GoodsRoute />
                <Route path=path!("/sales/:id/line") view=WaitlistRoute />
                <Route path=path!("/sales/:id/draw") view=DrawRoute />
                <Route path=path!("/orders") view=OrderListRoute />
                <Route path=path!("/orders/:id") view=OrderRoute />
                <Route path=path!("/address") view=AddressRoute />
                <Route path=path!("/policies/:policy") view=PolicyRoute />
                <Route path=path!("/sign-in") view=SignInRoute />
                <Route path=path!("/sign-in/code") view=SignInRoute />
                <Route path=path!("/sign-in/link") view=SignInLinkRoute />
                <Route path=path!("/demo/mailbox") view=MailboxRoute />
            </FlatRoutes>
        </Router>
    }
}
