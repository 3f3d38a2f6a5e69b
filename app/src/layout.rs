//! The HTML document around every page, and the head tags that pages share.

use doorbuster_domain::{ids::ImageId, profile::Profile};
use leptos::{config::LeptosOptions, prelude::*};
use leptos_meta::{Link, Meta, MetaTags, Title, provide_meta_context};

use crate::{
    i18n::Language,
    presentation::ImageIdExt,
    site::{Site, use_site},
    t,
};

/// The document of every page. `content` builds the body: the storefront's `App`, or a handler's own page.
pub fn shell<Content: IntoView + 'static>(content: impl FnOnce() -> Content) -> impl IntoView + 'static {
    provide_meta_context();
    // Only islands hydrate. `HydrationScripts` would set this, but pages without islands omit it.
    if let Some(shared_context) = Owner::current_shared_context() {
        shared_context.set_is_hydrating(false);
    }
    view! {
        <!DOCTYPE html>
        <html lang=Language::current().tag()>
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <MetaTags />
            </head>
            <body>
                <a class="skip-link" href="#main">{t!("Skip to content")}</a>
                {content().into_any()}
            </body>
        </html>
    }
}

/// Sets the page's title, icon and style sheets. `style_sheets` are loaded after the shared ones.
#[component]
pub fn PageHead(#[prop(into)] title: String, style_sheets: [&'static str; 2]) -> impl IntoView {
    let site = use_site();
    let accent = site.profile.accent;
    let theme_path = (accent != Profile::default().accent).then(|| format!("/theme/{}", accent.to_hex()));
    let file_names = ["base.css", "controls.css"].into_iter().chain(style_sheets);
    let paths = file_names.map(|file_name| site.asset_path(file_name)).chain(theme_path);
    // `Title` writes its text into the document unescaped.
    let title = html_escape::encode_text(&format!("{title} · {}", site.profile.name)).into_owned();
    view! {
        <Title text=title />
        <Link rel="icon" href=get_logo_path(&site) />
        {paths.map(|href| view! { <Link rel="stylesheet" href /> }).collect_view()}
    }
}

/// A WASM module with its JavaScript bindings. `build.rs` builds both.
#[derive(Clone, Copy, Default)]
pub enum Bundle {
    /// Only the buy box and the time islands, which keeps a goods page's first load under 150 KB with gzip.
    Core,
    /// Every island.
    #[default]
    Full,
}

/// Loads `bundle` and its translations. A page without islands omits it, and downloads no WASM.
#[component]
pub fn IslandScripts(#[prop(optional)] bundle: Bundle) -> impl IntoView {
    let translations = Language::current().island_translations();
    let options = build_leptos_options(&use_site().assets_directory, bundle);
    view! {
        {(!translations.is_empty()).then(|| view! { <Meta name="translations" content=translations /> })}
        <HydrationScripts options islands=true />
    }
}

/// Returns the inline script of [`IslandScripts`]. It depends only on `bundle`, so the CSP can allow its hash.
pub fn render_inline_script(assets_directory: &str, bundle: Bundle) -> Option<String> {
    let options = build_leptos_options(assets_directory, bundle);
    let html = Owner::default().with(|| view! { <HydrationScripts options islands=true /> }.to_html());
    let (_, script) = html.split_once("<script")?.1.split_once('>')?;
    Some(script.split_once("</script>")?.0.to_owned())
}

pub fn build_leptos_options(assets_directory: &str, bundle: Bundle) -> LeptosOptions {
    let output_name = match bundle {
        Bundle::Core => "doorbuster",
        Bundle::Full => "doorbuster_full",
    };
    LeptosOptions::builder().output_name(output_name).site_pkg_dir(assets_directory).build()
}

/// The shop's logo and name, as a link to `href`.
#[component]
pub fn Brand(href: &'static str) -> impl IntoView {
    let site = use_site();
    view! { <a class="brand" href=href><img src=get_logo_path(&site) alt="" height="28" />{site.profile.name.clone()}</a> }
}

fn get_logo_path(site: &Site) -> String {
    site.profile.logo.map_or_else(|| site.asset_path("favicon.svg"), ImageId::small_path)
}
