//! The JSON API's reference page, rendered from its OpenAPI document.

use leptos::{either::Either, prelude::*};
use serde_json::Value;

use super::layout::PublicPage;
use crate::components::Markdown;

#[component]
pub fn ApiReferencePage(document: Value) -> impl IntoView {
    let operations = iter_members(&document["paths"])
        .flat_map(|(path, methods)| iter_members(methods).map(move |(method, operation)| (path, method, operation)))
        .map(|(path, method, operation)| {
            view! { <OperationSection request_line=format!("{} {path}", method.to_uppercase()) operation=operation.clone() /> }
        })
        .collect_view();
    let schemas = iter_members(&document["components"]["schemas"])
        .map(|(name, schema)| view! { <SchemaSection name=name.clone() schema=schema.clone() /> })
        .collect_view();
    let description = get_text(&document["info"]["description"]);
    view! {
        <PublicPage title="API reference">
            <div class="sale-form">
                <h1>"API reference"</h1>
                <p>{description} " " <a href="/api/v1/openapi.json">"OpenAPI document"</a></p>
                <h2>"Calls"</h2>
                {operations}
                <h2>"Types"</h2>
                {schemas}
            </div>
        </PublicPage>
    }
}

#[component]
fn OperationSection(request_line: String, operation: Value) -> impl IntoView {
    let callers: Vec<&str> = iter_items(&operation["security"])
        .map(|requirement| iter_members(requirement).next().map_or("anyone", |(scheme, _)| scheme))
        .collect();
    let parameters = iter_items(&operation["parameters"]).map(|parameter| {
        let name = format!("{} ({})", get_text(&parameter["name"]), get_text(&parameter["in"]));
        (name, &parameter["schema"], get_text(&parameter["description"]))
    });
    let bodies = iter_members(&operation["requestBody"]["content"])
        .map(|(_, body)| ("body".to_owned(), &body["schema"], String::new()));
    let responses = iter_members(&operation["responses"]).filter(|(status, _)| status.starts_with('2')).map(
        |(status, response)| {
            let schema = &response["content"]["application/json"]["schema"];
            (format!("→ {status}"), schema, get_text(&response["description"]))
        },
    );
    let items = parameters
        .chain(bodies)
        .chain(responses)
        .map(|(name, schema, description)| view! { <ValueItem name schema=schema.clone() description /> })
        .collect_view();
    view! {
        <section class="sheet reference">
            <h3>{get_text(&operation["summary"])}</h3>
            <p><code class="digest">{request_line}</code></p>
            <p class="hint">{format!("Who: {}", callers.join(", "))}</p>
            <Markdown source=get_text(&operation["description"]) />
            <ul>{items}</ul>
        </section>
    }
    .into_any()
}

#[component]
fn SchemaSection(name: String, schema: Value) -> impl IntoView {
    let description = get_text(&schema["description"]);
    let definition = if schema["properties"].is_object() {
        let properties = iter_members(&schema["properties"]).map(|(name, property)| {
            view! { <ValueItem name=name.clone() schema=property.clone() description=get_text(&property["description"]) /> }
        });
        Either::Left(view! { <ul>{properties.collect_view()}</ul> })
    } else {
        Either::Right(view! { <p><TypeName schema /></p> })
    };
    let id = name.clone();
    view! { <section class="sheet reference" id=id><h3>{name}</h3><Markdown source=description />{definition}</section> }
        .into_any()
}

#[component]
fn ValueItem(name: String, schema: Value, description: String) -> impl IntoView {
    view! { <li><code>{name}</code> " " <span class="muted"><TypeName schema /></span><Markdown source=description /></li> }
}

/// The type of `schema`, linked if it is a named one.
#[component]
fn TypeName(schema: Value) -> AnyView {
    if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
        return view! { <a href=format!("#{name}")>{name.to_owned()}</a> }.into_any();
    }
    if schema["items"].is_object() {
        return view! { "list of " <TypeName schema=schema["items"].clone() /> }.into_any();
    }
    if let Some(alternative) = iter_items(&schema["oneOf"]).find(|alternative| alternative["type"] != "null") {
        return view! { <TypeName schema=alternative.clone() /> }.into_any();
    }
    let names: Vec<String> = iter_items(&schema["enum"]).chain(iter_items(&schema["type"])).map(get_text).collect();
    if names.is_empty() { get_text(&schema["type"]) } else { names.join(" | ") }.into_any()
}

fn get_text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn iter_members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn iter_items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
