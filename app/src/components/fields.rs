//! Form controls with their label, hint and error. Each reads its value and error from `use_form`.

use leptos::prelude::*;

use crate::{
    form::{format_choice_name, use_form},
    i18n::translate,
};

/// The value and the label of an `<option>`.
pub type SelectOption = (String, String);

pub fn build_options(options: &[(&str, &str)]) -> Vec<SelectOption> {
    options.iter().map(|&(value, label)| (value.to_owned(), label.to_owned())).collect()
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum InputKind {
    #[default]
    Text,
    Email,
    Password,
    Integer,
    Decimal,
    DateTime,
    Phone,
    Color,
}

impl InputKind {
    /// Returns the `type` and `inputmode` attributes.
    fn to_attributes(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Text => ("text", None),
            // A browser's validation of `type="email"` rejects addresses in non-Latin scripts.
            Self::Email => ("text", Some("email")),
            Self::Password => ("password", None),
            Self::Integer => ("text", Some("numeric")),
            Self::Decimal => ("text", Some("decimal")),
            Self::DateTime => ("datetime-local", None),
            Self::Phone => ("tel", None),
            Self::Color => ("color", None),
        }
    }
}

#[component]
pub fn TextField(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    #[prop(optional)] kind: InputKind,
    #[prop(optional, into)] hint: String,
    #[prop(optional)] autocomplete: Option<&'static str>,
    #[prop(optional)] required: bool,
    /// Values that the browser offers. Any other text is accepted too.
    #[prop(optional)]
    suggestions: &'static [&'static str],
) -> impl IntoView {
    let (input_type, input_mode) = kind.to_attributes();
    let value = use_form().get_untrimmed(&name).to_owned();
    // Without a step, a browser does not submit a time that has seconds.
    let step = (kind == InputKind::DateTime && value.len() > "2027-03-01T10:00".len()).then_some("any");
    let value = (kind != InputKind::Password).then_some(value);
    let list_id = (!suggestions.is_empty()).then(|| format!("{name}.suggestions"));
    let datalist = list_id.clone().map(|id| {
        let options = suggestions.iter().map(|&value| view! { <option value=value></option> }).collect_view();
        view! { <datalist id=id>{options}</datalist> }
    });
    view! {
        <Field name label hint autocomplete required>
            <input type=input_type inputmode=input_mode list=list_id value=value step=step />
        </Field>
        {datalist}
    }
    .into_any()
}

#[component]
pub fn TextArea(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    #[prop(optional, into)] hint: String,
    rows: u32,
) -> impl IntoView {
    // Leptos does not escape the children of a textarea.
    let escaped_text = html_escape::encode_text(use_form().get_untrimmed(&name)).into_owned();
    view! {
        <Field name label hint>
            <textarea rows=rows inner_html=escaped_text></textarea>
        </Field>
    }
}

#[component]
pub fn SelectField(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    options: Vec<SelectOption>,
    #[prop(optional, into)] hint: String,
    #[prop(optional)] autocomplete: Option<&'static str>,
    #[prop(optional)] required: bool,
) -> impl IntoView {
    let form = use_form();
    let options = options
        .into_iter()
        .map(|(value, label)| {
            let is_selected = value == form.get_untrimmed(&name);
            view! { <option value=value selected=is_selected>{label}</option> }
        })
        .collect_view();
    view! {
        <Field name label hint autocomplete required>
            <select>{options}</select>
        </Field>
    }
}

#[component]
pub fn FileField(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    accept: &'static str,
    #[prop(optional, into)] hint: String,
    #[prop(optional)] multiple: bool,
    #[prop(optional)] required: bool,
) -> impl IntoView {
    view! {
        <Field name label hint required>
            <input type="file" accept=accept multiple=multiple />
        </Field>
    }
}

#[component]
pub fn Checkbox(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    #[prop(optional, into)] hint: String,
) -> impl IntoView {
    let is_checked = use_form().contains(&name);
    view! {
        <Field name label hint>
            <input type="checkbox" checked=is_checked />
        </Field>
    }
}

#[component]
pub fn HiddenField(#[prop(into)] name: String) -> impl IntoView {
    let value = use_form().get(&name).to_owned();
    view! { <input type="hidden" name=name value=value /> }
}

/// The error of a field that has no control of its own.
#[component]
pub fn ErrorMessage(name: &'static str) -> impl IntoView {
    let message = use_form().find_error(name).map(|error| translate(&error.message));
    message.map(|message| view! { <p class="problem" id=name role="alert">{message}</p> })
}

/// Every error, linked to its field, for the top of a long form.
#[component]
pub fn ErrorSummary() -> impl IntoView {
    let items = use_form()
        .errors
        .iter()
        .map(|error| view! { <li><a href=format!("#{}", error.field)>{error.message.clone()}</a></li> })
        .collect_view();
    (!items.is_empty()).then(|| {
        view! { <div class="callout bad" role="alert"><strong>"Nothing was saved yet."</strong><ul>{items}</ul></div> }
    })
}

/// Wraps one control, and sets the attributes that tie it to its label and notes.
#[component]
fn Field(
    name: String,
    label: String,
    hint: String,
    #[prop(optional_no_strip)] autocomplete: Option<&'static str>,
    #[prop(optional)] required: bool,
    children: Children,
) -> impl IntoView {
    let form = use_form();
    let error = form.find_error(&name).cloned();
    let notes_id = format!("{name}.notes");
    let attributes = view! {
        <{..}
            id=name.clone()
            name=name.clone()
            autocomplete=autocomplete
            required=required
            aria-invalid=error.is_some().then_some("true")
            aria-describedby=notes_id.clone()
        />
    };
    let choice_name = format_choice_name(&name);
    // A choice that resolved an earlier error is submitted again.
    let previous_choice =
        (error.is_none() && form.contains(&choice_name)).then(|| view! { <HiddenField name=choice_name.clone() /> });
    let error = error.map(|error| {
        let choices = error.choices.into_iter().map(|(value, label)| {
            view! { <label class="choice"><input type="radio" name=choice_name.clone() value=value />{label}</label> }
        });
        view! { <p class="problem">{translate(&error.message)}</p>{choices.collect_view()} }
    });
    view! {
        <div class="field">
            <label for=name>{label}</label>
            {children().add_any_attr(attributes)}
            <div class="field-notes" id=notes_id>
                {error}
                {previous_choice}
                {(!hint.is_empty()).then(|| view! { <p class="hint">{hint}</p> })}
            </div>
        </div>
    }
    .into_any()
}
