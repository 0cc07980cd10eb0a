//! The headers and variables that an upstream is given, which is where its credentials go.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::{Node, Reader};
use crate::{Problem, template, text};

/// These say where a request goes or where it ends.
const RESERVED_HEADERS: [&str; 4] = ["host", "content-length", "transfer-encoding", "connection"];

pub type Settings = BTreeMap<String, Setting>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Setting {
    Text(String),
    Secret {
        /// Its name in the operator's policy.
        secret: String,
        #[serde(rename = "as", default, skip_serializing_if = "Option::is_none")]
        scheme: Option<Scheme>,
    },
}

crate::keywords! {
    /// For `basic`, the secret holds `USER:PASSWORD`.
    Scheme { Bearer = "bearer", Basic = "basic" }
}
crate::schema_of_keywords!(Scheme);

impl Setting {
    pub fn secret(&self) -> Option<&str> {
        match self {
            Self::Text(_) => None,
            Self::Secret { secret, .. } => Some(secret),
        }
    }
}

pub(super) fn env(reader: &mut Reader, node: &Node) -> Option<Settings> {
    reader.named(node, crate::template::variable, setting)
}

pub(crate) fn headers(reader: &mut Reader, node: &Node) -> Option<Settings> {
    let headers = reader.named(node, header, setting)?;
    for (name, value) in &headers {
        let Setting::Text(value) = value else { continue };
        if name.eq_ignore_ascii_case("authorization") {
            let fix =
                r#"name one of the policy's secrets, as in {"secret": "NAME", "as": "bearer"}"#;
            reader.error("invalid-value", node.at(name), "the header holds a credential", fix);
        } else if value.contains(char::is_control) {
            let message = "a header cannot hold a control character";
            reader.error("invalid-value", node.at(name), message, "remove it");
        }
    }
    Some(headers)
}

fn header(typed: &str) -> Result<String, Problem> {
    let shown = text::excerpt(typed);
    if typed.is_empty() || !typed.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        let message = format!("`{shown}` is not the name of a header");
        return Err(Problem::new(message, "use letters, digits, `-` and `_`"));
    }
    if RESERVED_HEADERS.iter().any(|it| typed.eq_ignore_ascii_case(it)) {
        return Err(Problem::new(format!("the Gateway sets `{shown}` itself"), "remove it"));
    }
    Ok(typed.into())
}

pub(super) fn setting(reader: &mut Reader, node: &Node) -> Option<Setting> {
    if node.text().is_some() {
        return reader.text(node).map(Setting::Text);
    }
    let mut fields = reader.fields(node, "a credential", &["secret", "as"])?;
    let scheme = fields.optional("as", Reader::scalar);
    let secret = fields.required("secret", "NAME", |r, node| r.parse(node, template::identifier));
    Some(Setting::Secret { secret: secret?, scheme })
}
