//! Package registries, from which a Sandbox may download.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bounds, Param, Scope, Settings, Signature, Type, setting, url};
use crate::document::{Node, Reader};
use crate::{Digest, Risk};

crate::keywords! { Ecosystem { Npm = "npm", Pypi = "pypi", Cargo = "cargo" } }

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Packages {
    /// A registry, such as `https://registry.npmjs.org`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub npm: Option<PackageSource>,
    /// A simple index, such as `https://pypi.org/simple`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pypi: Option<PackageSource>,
    /// A sparse index, such as `https://index.crates.io`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cargo: Option<PackageSource>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum PackageSource {
    Open(String),
    Private { url: String, headers: Settings },
}

/// One request that a Sandbox made of a registry, as the journal keeps it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Download {
    /// The registry, the package and the file, or else the request itself.
    pub asked: String,
    pub bytes: u64,
    /// Of what was passed on, if all of it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Packages {
    /// Each is a tool of that name.
    pub fn sources(&self) -> impl Iterator<Item = (Ecosystem, &PackageSource)> {
        let all = [
            (Ecosystem::Npm, &self.npm),
            (Ecosystem::Pypi, &self.pypi),
            (Ecosystem::Cargo, &self.cargo),
        ];
        all.into_iter().filter_map(|(ecosystem, source)| Some((ecosystem, source.as_ref()?)))
    }

    /// A scope's rules can hold `package` to some names.
    pub(super) fn tools(&self) -> BTreeMap<&'static str, Signature> {
        let package = Param {
            kind: Type::String,
            place: None,
            description: None,
            required: true,
            default: None,
            sent_as: None,
            bounds: Bounds::default(),
        };
        let params = BTreeMap::from([("package".into(), package)]);
        let download =
            Signature { description: "Download a package.".into(), params, only_reads: true };
        self.sources().map(|(ecosystem, _)| (ecosystem.word(), download.clone())).collect()
    }

    /// For a definition that gives none.
    pub(super) fn scopes(&self) -> BTreeMap<String, Scope> {
        let tools = self.tools().into_keys().map(String::from).collect();
        [("read".into(), Scope { risk: Risk::ReadOnly, tools, max_calls: None, rules: Vec::new() })]
            .into()
    }
}

impl PackageSource {
    pub fn url(&self) -> &str {
        let (Self::Open(url) | Self::Private { url, .. }) = self;
        url
    }

    pub fn headers(&self) -> Option<&Settings> {
        if let Self::Private { headers, .. } = self { Some(headers) } else { None }
    }
}

pub(super) fn read(reader: &mut Reader, node: &Node) -> Option<Packages> {
    let known = ["npm", "pypi", "cargo"];
    let mut fields = reader.fields(node, "`packages`", &known)?;
    let [npm, pypi, cargo] = known.map(|key| fields.optional(key, source));
    let packages = Packages { npm, pypi, cargo };
    if packages.sources().next().is_none() && !reader.has_errors() {
        let fix = r#"give it one, as in `"npm": "https://registry.npmjs.org"`"#;
        reader.error("missing-key", node, "`packages` names no registry", fix);
    }
    Some(packages)
}

fn source(reader: &mut Reader, node: &Node) -> Option<PackageSource> {
    let address = |reader: &mut Reader, node: &Node| {
        reader.parse(node, |typed| url(typed.strip_prefix("sparse+").unwrap_or(typed)))
    };
    if node.text().is_some() {
        return address(reader, node).map(PackageSource::Open);
    }
    let mut fields = reader.fields(node, "a registry", &["url", "headers"])?;
    let headers = fields.optional("headers", setting::headers).unwrap_or_default();
    Some(PackageSource::Private {
        url: fields.required("url", "https://HOST/PATH", address)?,
        headers,
    })
}
