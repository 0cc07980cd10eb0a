//! An npm registry.
//!
//! Its answers are passed on as they are, and npm is told to ask us for every tarball. So a lockfile
//! names the real registry, and not a port that exists only in a Sandbox.

use super::{Registry, Wanted, address_inside, is_name};

pub(super) fn variables(registry: &Registry) -> Vec<(&'static str, String)> {
    // With the registry's own path, since npm swaps only the host of a tarball's address.
    let mut variables = vec![("npm_config_registry", address_inside(registry.base.path()))];
    variables.extend([
        ("npm_config_replace_registry_host", "always".into()),
        // These would post the whole tree of packages, or ask after npm itself.
        ("npm_config_audit", "false".into()),
        ("npm_config_fund", "false".into()),
        ("npm_config_update_notifier", "false".into()),
    ]);
    variables
}

/// A package's versions, one of them, or a tarball.
pub(super) fn wanted(registry: &Registry, path: &str) -> Option<Wanted> {
    let path = path.strip_prefix(registry.base.path()).or(path.strip_prefix('/'))?;
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8().ok()?;
    let parts = Vec::from_iter(decoded.split('/'));
    let (name, rest) = parts.split_at_checked(if decoded.starts_with('@') { 2 } else { 1 })?;
    let is_plain = parts.iter().all(|part| is_name(part.strip_prefix('@').unwrap_or(part)));
    let is_known = matches!(rest, [] | [_] | ["-", _] | ["-", _, _]) && name[0] != "-";
    let file = rest.last().map(|file| file.to_string());
    Some(Wanted { package: name.join("/"), file, url: registry.below(path)? })
        .filter(|_| is_plain && is_known)
}
