//! From words, or a name with no version, to a pinned runbook that a person has agreed to.

use std::io::IsTerminal;
use std::path::Path;

use runbooks_catalog::{Match, Summary, Terms};
use runbooks_record::{Capability, Code, Grant, Reference, ValueSpec, Verdict, password, text};

use super::load::Refused;
use super::remote::Remote;
use super::{browse, load};
use crate::cli::{Catalogs, RunRequest};
use crate::ui;
use crate::ui::Tty;

const MOST_OFFERED: usize = 5;

pub(crate) struct Offer {
    pub(crate) summary: Summary,
    /// The rights that choosing it would add.
    pub(crate) lacking: Vec<Capability>,
}

/// Leaves a pinned reference or a file as it is. With a `remote`, the choice is among what that offers.
pub(super) fn pin(
    request: &mut RunRequest,
    more: &[String],
    tty: Option<&mut Tty>,
    remote: Option<&Remote>,
) -> Result<(), Refused> {
    let first = &request.wanted.reference;
    let is_file = Reference::split_name(first).is_none()
        && (Path::new(first).is_file() || looks_like_a_path(first));
    if first.parse::<Reference>().is_ok() || is_file {
        return more.first().map_or(Ok(()), |word| {
            let message = format!("`{}` follows a runbook, and is no flag", text::excerpt(word));
            Err(Code::Usage.because(message, "give a value as `--param NAME=VALUE`").into())
        });
    }
    let typed = [std::slice::from_ref(first), more].concat().join(" ");
    let (offers, is_near) = match remote {
        Some(remote) => of_service(remote, &typed)?,
        None => of_catalogs(request, &typed)?,
    };
    let chosen = match tty.filter(|tty| tty.is_foreground() && std::io::stderr().is_terminal()) {
        Some(tty) => ui::dialog::choose(tty, &offers, is_near).ok_or_else(|| {
            Code::Unpinned
                .because("no runbook was chosen", "look at one first with `runbooks show NAME`")
        })?,
        None if is_near => {
            let Summary { reference, title, .. } = &offers[0].summary;
            let fix = format!(
                "the nearest is {reference}, \"{title}\"; `runbooks search` with the same words lists more"
            );
            return Err(Code::NotFound
                .because(format!("no runbook fits `{}` well", text::excerpt(&typed)), fix)
                .into());
        }
        None => {
            let message = match Reference::split_name(name_in(&typed)) {
                Some(_) => format!("`{}` is not pinned to an exact version", text::excerpt(&typed)),
                None => {
                    "there is no terminal to ask at, so the runbook must be named, with its version"
                        .into()
                }
            };
            let lead = format!(
                "{} is \"{}\"; to run it:",
                offers[0].summary.reference, offers[0].summary.title
            );
            return Err(Code::Unpinned
                .because(message, format!("{lead}\n{}", command(request, remote, &offers[0])))
                .into());
        }
    };
    request.wanted.reference = chosen.summary.reference.to_string();
    request.wanted.expect_hash.get_or_insert(chosen.summary.content_hash);
    request
        .terms
        .allow
        .extend(chosen.lacking.iter().filter_map(|right| right.as_str().parse::<Grant>().ok()));
    Ok(())
}

/// An error message may name a file too, but has spaces in it.
fn looks_like_a_path(typed: &str) -> bool {
    let has_ending = [".yaml", ".yml", ".json"].iter().any(|ending| typed.ends_with(ending));
    typed.starts_with("./")
        || typed.starts_with("../")
        || ((has_ending || typed.contains('/')) && !typed.contains(' '))
}

fn name_in(typed: &str) -> &str {
    typed.split('@').next().unwrap_or(typed)
}

/// A name that is known is the only one offered. Also says whether all are only near matches.
fn best(
    mut all: Vec<Summary>,
    typed: &str,
    ranked: impl FnOnce(&[Summary]) -> (Vec<usize>, bool),
) -> (Vec<Summary>, bool) {
    if let Some(place) = all.iter().position(|it| it.reference.name() == name_in(typed)) {
        return (vec![all.swap_remove(place)], false);
    }
    let (places, is_near) = ranked(&all);
    (
        places.into_iter().filter_map(|place| all.get(place).cloned()).take(MOST_OFFERED).collect(),
        is_near,
    )
}

/// The parameters that it needs, and that were not given. There are none for a runbook that is not
/// on the service's own site; its refusal then names them.
fn unset(
    request: &RunRequest,
    remote: Option<&Remote>,
    reference: &Reference,
) -> Vec<(String, ValueSpec)> {
    let site = remote.map(|remote| Catalogs { catalog: Some(remote.url().into()), offline: false });
    let client = load::client(site.as_ref().unwrap_or(&request.wanted.catalogs)).ok();
    let Some(entry) = client.and_then(|(_, mut client)| client.get(reference, None).ok()) else {
        return Vec::new();
    };
    let is_given = |name: &String| request.terms.params.iter().any(|(given, _)| given == name);
    let params = entry.record.runbook().params.iter();
    let needed = params.filter(|(name, spec)| spec.default.is_none() && !is_given(name));
    needed.map(|(name, spec)| (name.clone(), spec.clone())).collect()
}

/// A run on this machine asks after its preflight. For one at a service, it must be done before.
pub(super) fn ask_for_values(request: &mut RunRequest, tty: &mut Tty, remote: &Remote) {
    let Ok(reference) = request.wanted.reference.parse() else { return };
    for (name, spec) in unset(request, Some(remote), &reference) {
        let Some(typed) = ui::dialog::parameter(tty, &name, &spec) else { break };
        request.terms.params.push((name, typed));
    }
}

/// What is shown is of the verified record, and not of its catalog's word for it.
fn of_catalogs(request: &RunRequest, typed: &str) -> Result<(Vec<Offer>, bool), Refused> {
    let (policy, mut client) = load::client(&request.wanted.catalogs)?;
    let (references, is_near) = match client.latest(typed) {
        Some(latest) => (vec![latest], false),
        None => {
            let (all, others) = client.everything()?;
            if others.iter().any(|it| it.is_runner() && it.name == typed) {
                return Err(Code::NotFound
                    .because(
                        format!("`{typed}` is a Runner, not a runbook"),
                        "write `runner run` for `run`",
                    )
                    .into());
            }
            let (found, is_near) = best(all, typed, |all| {
                let mut matches = Terms::of(all, &others).find(typed);
                matches.retain(|it| it.place < all.len());
                (matches.iter().map(|it| it.place).collect(), Match::are_all_near(&matches))
            });
            (found.into_iter().map(|it| it.reference).collect(), is_near)
        }
    };
    let mut allowlist = policy.allowlist;
    allowlist.allow.extend_from_slice(&request.terms.allow);
    let mut offers = Vec::new();
    for reference in references {
        let entry = client.get(&reference, None)?;
        let runbook = entry.record.runbook();
        let lacking = runbook
            .capabilities
            .iter()
            .filter(|it| !policy.locked && allowlist.judge(it) == Verdict::Missing);

        offers.push(Offer { summary: Summary::of(&entry), lacking: lacking.cloned().collect() });
    }
    ui::warn(&client.take_warnings());
    if offers.is_empty() {
        let fix = if client.has_catalogs() {
            "try other words; `runbooks search` lists them all"
        } else {
            browse::NO_CATALOG
        };
        return Err(Code::NotFound
            .because(format!("no runbook matches `{}`", text::excerpt(typed)), fix)
            .into());
    }
    Ok((offers, is_near))
}

fn of_service(remote: &Remote, typed: &str) -> Result<(Vec<Offer>, bool), Refused> {
    let (all, is_near) = remote.offered(typed)?;
    let (found, is_near) = best(all, typed, |all| ((0..all.len()).collect(), is_near));
    if found.is_empty() {
        let message =
            format!("the service offers no runbook that matches `{}`", text::excerpt(typed));
        return Err(Code::NotFound
            .because(message, format!("see {}/console/runbooks", remote.url()))
            .into());
    }
    let offer = |summary| Offer { summary, lacking: Vec::new() };
    Ok((found.into_iter().map(offer).collect(), is_near))
}

/// All that was typed, with what it lacked.
fn command(request: &RunRequest, remote: Option<&Remote>, offer: &Offer) -> String {
    let (RunRequest { wanted, terms }, unset) =
        (request, unset(request, remote, &offer.summary.reference));
    let mut words = vec!["runbooks".into(), "run".into(), offer.summary.reference.to_string()];
    let mut flag = |name: &str, value: Option<String>| {
        words.extend(value.into_iter().flat_map(|value| [name.into(), value]))
    };
    let is_typed = |url: &&String| std::env::var("RUNBOOKS_DATABASE").ok().as_ref() != Some(url);
    flag("--catalog", wanted.catalogs.catalog.clone());
    flag("--expect-hash", wanted.expect_hash.map(|hash| hash.to_string()));
    flag(
        "--database",
        terms.store.database.as_ref().filter(is_typed).map(|url| password::masked(url).into()),
    );
    flag("--as", terms.person.name.clone());
    flag("--approval-timeout", terms.approval_timeout.as_ref().map(ToString::to_string));
    let rights = terms
        .allow
        .iter()
        .map(ToString::to_string)
        .chain(offer.lacking.iter().map(ToString::to_string));
    rights.for_each(|right| flag("--allow", Some(right)));
    terms.params.iter().for_each(|(name, value)| flag("--param", Some(format!("{name}={value}"))));
    let switches =
        [("--offline", wanted.catalogs.offline), ("--accept-upstream", terms.accept_upstream)];
    words.extend(switches.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name.into()));
    // Left empty, so that a command which is pasted as it is cannot act on a placeholder.
    words.extend(unset.iter().flat_map(|(name, _)| ["--param".into(), format!("{name}=")]));
    ui::at_service(&text::shell_line(&words))
}
