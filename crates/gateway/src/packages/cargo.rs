//! A sparse Cargo index. It replaces crates.io as a source, so `Cargo.lock` stays as it would be.

use reqwest::Url;
use serde_json::{Value, json};

use super::{Downloads, Registry, Wanted, address_inside, download, is_name};

pub(super) const PREFIX: &str = "/-cargo/";
pub(super) const SETTINGS: &str = "config.json";

/// Cargo reads this in every folder above its own.
pub(super) fn configuration() -> (&'static str, String) {
    let index = address_inside(PREFIX);
    let text = format!(
        "[source.crates-io]\nreplace-with = \"gateway\"\n\n[source.gateway]\nregistry = \"sparse+{index}\"\n"
    );
    ("/.cargo/config.toml", text)
}

/// In place of the index's own.
pub(super) fn settings() -> Value {
    json!({"dl": address_inside(&format!("{PREFIX}crates/{{crate}}/{{version}}/{{sha256-checksum}}"))})
}

pub(super) async fn wanted(
    downloads: &Downloads,
    registry: &Registry,
    path: &str,
) -> Result<Option<Wanted>, String> {
    let parts = Vec::from_iter(path.split('/'));
    Ok(match parts[..] {
        _ if !parts.iter().all(|part| is_name(part)) => None,
        ["crates", name, version, checksum] => {
            let mut address = crates(downloads, registry).await?;
            for (marker, value) in [
                ("{crate}", name),
                ("{version}", version),
                ("{prefix}", &prefix(name)),
                ("{lowerprefix}", &prefix(name).to_ascii_lowercase()),
                ("{sha256-checksum}", checksum),
            ] {
                address = address.replace(marker, value);
            }
            let file = Some(format!("{name}-{version}.crate"));
            Url::parse(&address).ok().map(|url| Wanted {
                package: name.to_ascii_lowercase(),
                file,
                url,
            })
        }
        [.., name] if path == format!("{}/{name}", prefix(name)) => {
            registry.below(path).map(|url| Wanted { package: name.into(), file: None, url })
        }
        _ => None,
    })
}

/// The address of a crate, with markers.
async fn crates(downloads: &Downloads, registry: &Registry) -> Result<String, String> {
    if let Some(known) = downloads.state().crates.clone() {
        return Ok(known);
    }
    let response = download::get(registry, registry.below(SETTINGS).ok_or(SETTINGS)?, None).await?;
    let settings: Value =
        serde_json::from_slice(&download::whole(response).await?).unwrap_or_default();
    let given = settings["dl"]
        .as_str()
        .ok_or_else(|| format!("{} is not a sparse index", registry.base))?;
    let rest = if given.contains('{') { "" } else { "/{crate}/{version}/download" };
    Ok(downloads.state().crates.insert(format!("{given}{rest}")).clone())
}

/// The folders in which an index keeps a name, which is ASCII.
fn prefix(name: &str) -> String {
    match name.len() {
        length @ 0..=2 => length.to_string(),
        3 => format!("3/{}", &name[..1]),
        _ => format!("{}/{}", &name[..2], &name[2..4]),
    }
}
