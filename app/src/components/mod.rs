//! Server-rendered components that the storefront and the admin share.

mod address;
mod buttons;
mod display;
mod fields;
mod markdown;
mod table;

pub use self::{
    address::AddressFields,
    buttons::{ConfirmButton, Disclosure, PostButton},
    display::{Badge, Facts, Thumbnail},
    fields::{
        Checkbox, ErrorMessage, ErrorSummary, FileField, HiddenField, InputKind, SelectField, SelectOption, TextArea,
        TextField, build_options,
    },
    markdown::Markdown,
    table::Table,
};
