//! A simple index, as PyPI has. Its files may be on another host, so its links are made to lead here.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use reqwest::Url;
use runbooks_record::Digest;

use super::{Downloads, Registry, Wanted, address_inside, is_name};

pub(super) const PREFIX: &str = "/-pypi/";
/// Every index has this form, and not all have JSON.
pub(super) const FORM: &str = "text/html";

static LINK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)\bhref\s*=\s*(?:"([^"]*)"|'([^']*)')"#).expect("the pattern is valid")
});

pub(super) fn variables() -> Vec<(&'static str, String)> {
    let index = address_inside(&format!("{PREFIX}simple/"));
    vec![
        ("PIP_INDEX_URL", index.clone()),
        ("UV_DEFAULT_INDEX", index),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1".into()),
        // The system's packages are read-only there, so pip installs into the Sandbox's own home.
        ("PIP_BREAK_SYSTEM_PACKAGES", "1".into()),
    ]
}

pub(super) fn wanted(downloads: &Downloads, registry: &Registry, path: &str) -> Option<Wanted> {
    match Vec::from_iter(path.trim_end_matches('/').split('/'))[..] {
        ["simple", name] if is_name(name) => {
            // As an index compares names, so that a rule cannot be got round by spelling.
            let words = Vec::from_iter(name.split(['-', '_', '.']).filter(|word| !word.is_empty()));
            let package = words.join("-").to_ascii_lowercase();
            Some(Wanted { url: registry.below(&format!("{package}/"))?, package, file: None })
        }
        ["files", id, name] => {
            let (package, mut url) = downloads.state().listed.get(id)?.clone();
            if name.ends_with(".metadata") {
                url.set_path(&format!("{}.metadata", url.path()));
            }
            Some(Wanted { package, file: Some(file_name(&url).into()), url })
        }
        _ => None,
    }
}

/// `page` came from `address`, and is about `package`.
pub(super) fn relink(downloads: &Downloads, package: &str, address: &Url, page: &str) -> String {
    let mut state = downloads.state();
    let relink = |link: &Captures<'_>| {
        let written =
            link.get(1).or(link.get(2)).map_or("", |it| it.as_str()).replace("&amp;", "&");
        let Ok(mut url) = address.join(&written) else { return String::new() };
        let hash = url.fragment().map(|hash| format!("#{hash}")).unwrap_or_default();
        url.set_fragment(None);
        let id = Digest::of(url.as_str()).hex();
        let ours = format!("href=\"{PREFIX}files/{id}/{}{hash}\"", file_name(&url));
        state.listed.insert(id, (package.into(), url));
        ours
    };
    LINK.replace_all(page, relink).into()
}

fn file_name(url: &Url) -> &str {
    runbooks_record::file_name(url.path())
}
